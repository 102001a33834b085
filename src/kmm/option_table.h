#pragma once

#include "base/option.h"

// The named settings of a KmmOptions, apart from the bandwidths and the seed.
extern const Option kmm_option_table[];
