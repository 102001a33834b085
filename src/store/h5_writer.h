// Writes an HDF5 file atomically. Rank 0 alone drafts the structure; large arrays are contiguous,
// and each rank writes its rows straight to their place. So every write is checked, and a failure
// cannot strand a rank inside one of HDF5's collective calls.
//
// Failures are remembered and reported by h5_writer_commit. Groups on a path are made as needed.
#pragma once

#include "comm/partition.h"
#include "store/h5.h"
#include "store/h5_draft.h"

#include <jansson.h>

// Declare as `SCOPED(h5_writer_discard) H5Writer writer = {0};`.
typedef struct {
    Output output;
    H5Draft draft;
    hid_t file; // open on rank 0 only
    char failure[256];
} H5Writer;

// Collective. The root gets the attributes format, format_version and program_version, and one
// for each key of `provenance` (the command line and the resolved settings), which may be NULL.
Status h5_writer_begin(Comm comm, const char *path, FileFormat format, const json_t *provenance,
                       H5Writer *writer);

// These store rank 0's values, and do nothing on other ranks.
void h5_put_array(H5Writer *writer, const char *name, ArrayShape shape, const void *values);
void h5_put_texts(H5Writer *writer, const char *name, const char *const *texts, int64_t count);
void h5_put_json(H5Writer *writer, const char *name, const json_t *value); // as one string
// Numbers, strings, booleans and lists of numbers keep their type; the rest becomes JSON text.
void h5_put_attributes(H5Writer *writer, const char *object, const json_t *attributes);

// Collective. Makes room for an array and returns the offset of its first byte, for
// output_write_at on writer->output.
int64_t h5_reserve(H5Writer *writer, const char *name, ArrayShape shape);

// Collective. Each rank passes its own `rows` of an array whose first size is rows.total.
void h5_put_rows(H5Writer *writer, const char *name, ArrayShape shape, RowRange rows,
                 const void *values);

// On rank 0, for code that calls HDF5 on writer->file itself: remembers a negative result.
void h5_writer_check(H5Writer *writer, int64_t result);

// Collective.
Status h5_writer_commit(H5Writer *writer);

void h5_writer_discard(H5Writer *writer);
