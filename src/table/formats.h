// Opening each format, for a table that has been begun. Collective unless marked.
#pragma once

#include "table/reader.h"
#include "table/stream.h"

// Local. Whether a file that began so would seem to have a byte-order mark or another format.
bool starts_with_signature(const char *text);

// `dataset` may be NULL.
Status hdf5_open(Table *table, const char *file, const char *dataset);

// These take over the stream by clearing the pointer.
Status npy_open(Table *table, Stream **stream);
Status idx_open(Table *table, Stream **stream);
Status text_open(Table *table, Stream **stream);
