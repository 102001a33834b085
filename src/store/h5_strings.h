// HDF5 keeps variable-length strings in heaps that have no checksum, and trusts the sizes in them:
// damage there overruns its buffers or loops it for ever.
#pragma once

#include "base/error.h"

#include <hdf5.h>

// Local. Refuses a file of ours, open with the default driver, if a heap near its start is not well
// formed. That is where we put the strings, except the names of very many long columns.
Status h5_check_string_heaps(hid_t file, const char *path);
