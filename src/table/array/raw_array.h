// A header followed by fixed-size rows, as in .npy and IDX files.
#pragma once

#include "table/array/binary.h"
#include "table/stream.h"

// Local. For a table that has its rows and columns: makes its state, with one slab.
Status raw_array_begin(Table *table, int64_t data_offset, const char *format);

// Local, once the fields are described. Refuses a file whose size is not what the header says.
Status raw_array_check_size(Table *table);
