// What the HDF5 reader is doing, for signal handlers that outlive a crash or an endless loop in
// the HDF5 library.
#pragma once

#include <stdatomic.h>

typedef struct {
    atomic_bool is_opening;
    atomic_uint string_reads; // odd during a call that reads variable-length strings
} Hdf5Watch;

extern Hdf5Watch hdf5_watch;
