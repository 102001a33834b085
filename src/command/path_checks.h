#pragma once

#include "base/option_set.h"
#include "comm/comm.h"

// Collective. Refuses an output that is an input or another output, or that cannot be written.
Status check_output_paths(Comm comm, const OptionSet *set);

// Whether the options ask for any result on the disk.
bool names_result_file(const OptionSet *set);
