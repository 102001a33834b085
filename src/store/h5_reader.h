// Reads the HDF5 files that we wrote: models, weights and checkpoints. Every function is local,
// so callers agree on the status.
#pragma once

#include "store/h5.h"

#include <jansson.h>
#include <stdbool.h>

// Declare as `SCOPED(h5_reader_close) H5Reader reader = {0};`.
typedef struct {
    const char *path; // borrowed
    hid_t file;
    int version;
} H5Reader;

// Refuses a file of another format or of a newer version.
Status h5_reader_open(const char *path, FileFormat format, H5Reader *reader);
void h5_reader_close(H5Reader *reader);

// For a file that is already open: refuses it if it has this format in a newer version. The
// version is 0 when it has another format or none.
Status h5_check_version(hid_t file, const char *path, FileFormat format, int *version);

bool h5_has(const H5Reader *reader, const char *name);

// These refuse a dataset whose sizes are not those of `shape`.
Status h5_get_array(const H5Reader *reader, const char *name, ArrayShape shape, void *values);
Status h5_get_rows(const H5Reader *reader, const char *name, ArrayShape shape, int64_t first,
                   int64_t count, void *values);

// The caller owns the result.
Status h5_get_json(const H5Reader *reader, const char *name, json_t **value);
