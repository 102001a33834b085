// Writes an HDF5 file atomically. Rank 0 alone drafts the structure; large arrays are contiguous,
// and each rank writes its rows straight to their place. So every write is checked, and a failure
// cannot strand a rank inside one of HDF5's collective calls.
//
// Failures are remembered and reported by h5_writer_commit. Groups on a path are made as needed,
// and every dataset gets a checksum.
#pragma once

#include "comm/partition.h"
#include "store/h5.h"
#include "store/h5_draft.h"

#include <jansson.h>

// An array that the ranks write in parts.
typedef struct H5Array {
    struct H5Array *previous;
    const char *name;
    int64_t offset, bytes;
    uint32_t checksum; // what this rank's parts contribute
} H5Array;

// Declare as `SCOPED(h5_writer_discard) H5Writer writer = {0};`.
typedef struct {
    Output output;
    H5Draft draft;
    hid_t file; // open on rank 0 only
    char failure[256];
    Arena arena;
    H5Array *last_array;
    int64_t array_count;
} H5Writer;

// Collective. The root gets the attributes format, format_version and program_version, and one
// for each key of `provenance` (the command line and the resolved settings), which may be NULL.
Status h5_writer_begin(Comm comm, const char *path, FileFormat format, const json_t *provenance,
                       H5Writer *writer);

// These store rank 0's values, and do nothing on other ranks.
void h5_put_array(H5Writer *writer, const char *name, ArrayShape shape, const void *values);
void h5_put_json(H5Writer *writer, const char *name, const json_t *value); // as one string
void h5_put_attribute(H5Writer *writer, const char *object, const char *name, ArrayShape shape,
                      const void *values);
// Numbers, strings, booleans and lists of numbers keep their type; the rest becomes JSON text.
void h5_put_attributes(H5Writer *writer, const char *object, const json_t *attributes);

// Rank 0's value becomes an attribute of a dataset.
void h5_put_checksum(H5Writer *writer, const char *dataset, const char *attribute, uint32_t value);

// Collective. Makes room for an array, which the writer owns. NULL after a failure.
H5Array *h5_reserve(H5Writer *writer, const char *name, ArrayShape shape);

// Local. Writes bytes [start, start + bytes) of the array. Some rank must write each byte, once.
void h5_write_part(H5Writer *writer, H5Array *array, int64_t start, const void *data,
                   int64_t bytes);

// Collective. Each rank passes its own `rows` of an array whose first size is rows.total.
void h5_put_rows(H5Writer *writer, const char *name, ArrayShape shape, RowRange rows,
                 const void *values);

// Collective.
Status h5_writer_commit(H5Writer *writer, OutputSet *set); // as output_commit

void h5_writer_discard(H5Writer *writer);
