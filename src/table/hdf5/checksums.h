// The checksums of the tables that we write. HDF5 guards a file's structure but not its strings, so
// each dataset has a second one, of the file's format and the names of its columns.
#pragma once

#include "table/hdf5/reader.h"

#define NAMES_CHECKSUM "names_crc32"

// Start with the format's name, and continue with each column's.
uint32_t checksum_add_name(uint32_t checksum, const char *name);

// Collective. Refuses a table of ours whose datasets do not match the checksums that they carry.
Status hdf5_verify(const H5Table *h5);
