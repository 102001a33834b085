// HDF5 crashes or loops for ever on some damaged files. The program catches that with signals
// (h5_watch.h), which a library inside another program cannot do. So it can first have a small
// program read the file (h5_trial_main.c), whose death costs nothing.
#pragma once

#include "base/error.h"

#include <stdbool.h>

// For this thread. They start off.
void h5_trials_enable(bool are_on);

// Local. Refuses a file that ends that program; any other fault is left for the real reader to
// name. Of bulk data, only what lies under `dataset` is read, or all if that is NULL.
Status h5_trial(const char *path, const char *dataset);
