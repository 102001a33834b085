// A file that all ranks write and that appears whole or not at all: it is written under a hidden
// name beside its destination, synced, and renamed.
#pragma once

#include "comm/comm.h"

#include <limits.h>

// Declare as `SCOPED(output_discard) Output output = {0};`.
typedef struct {
    Comm comm;
    bool is_open;
    int descriptor;
    int error_number; // of this rank's first failed write
    char path[PATH_MAX], temporary[PATH_MAX + 16];
} Output;

// Collective.
Status output_begin(Comm comm, const char *path, Output *output);

// Local. A failure is remembered, and reported by output_status and output_commit.
void output_write_at(Output *output, int64_t offset, const void *data, int64_t bytes);

// Collective. For long writers, to stop at the first failure.
Status output_status(const Output *output);

// Collective.
Status output_commit(Output *output);

// Local. Removes an uncommitted file.
void output_discard(Output *output);

// Collective. Refuses a path that cannot be written, without touching a file that is there.
Status output_check_writable(Comm comm, const char *path);

// Whether two paths lead to one file, existing or not.
bool output_same_file(const char *a, const char *b);
