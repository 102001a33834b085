// Reads the HDF5 files that we wrote: models, weights and checkpoints. Functions are local unless
// they take the ranks, so callers agree on the status.
#pragma once

#include "comm/comm.h"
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
// Collective. The same for a small file: rank 0 alone touches it, and sends the others a copy.
Status h5_reader_share(Comm comm, const char *path, FileFormat format, H5Reader *reader);
void h5_reader_close(H5Reader *reader);

// For a file that is already open: refuses it if it has this format in a newer version. The
// version is 0 when it has another format or none.
Status h5_check_version(hid_t file, const char *path, FileFormat format, int *version);

// False also where damage hides the answer, so that reading it reports the damage.
bool h5_lacks(const H5Reader *reader, const char *name);

// False also for a dataset that does not open.
bool h5_has_other_shape(const H5Reader *reader, const char *name, ArrayShape shape);

// Refuses a dataset whose sizes are not those of `shape`, or that does not match its checksum.
Status h5_get_array(const H5Reader *reader, const char *name, ArrayShape shape, void *values);

// Checks only the sizes. The caller joins the checksums of all rows, and verifies that.
Status h5_get_rows(const H5Reader *reader, const char *name, ArrayShape shape, int64_t first,
                   int64_t count, void *values);
Status h5_verify(const H5Reader *reader, const char *name, uint32_t checksum);

// The caller owns the result.
Status h5_get_json(const H5Reader *reader, const char *name, json_t **value);
