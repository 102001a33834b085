#pragma once

#include "cli/options.h"
#include "comm/comm.h"

// Collective. Refuses an output that is an input or another output, or that cannot be written.
Status check_output_paths(Comm comm, const OptionSet *set);
