// A file that all ranks write and that appears whole or not at all: it is written under a hidden
// name beside its destination, synced, and renamed. It needs no locks, and is safe on NFS.
#pragma once

#include "comm/comm.h"
#include "store/paths.h"

enum { OUTPUT_MAX_PAGE_BYTES = 1 << 16 };

// Files that appear together or not at all: each waits under its hidden name for the others.
// Declare as `SCOPED(output_set_discard) OutputSet set = {0};`.
typedef struct {
    struct WaitingFile *last; // on rank 0
    Arena arena;
} OutputSet;

// Declare as `SCOPED(output_discard) Output output = {0};`.
typedef struct {
    Comm comm;
    bool is_open, must_remove;
    int descriptor;
    int error_number; // of this rank's first failed write
    void *fragments;  // of pages, which this rank may not write: a tree for tsearch
    int64_t fragment_count, page_bytes;
    char path[PATH_MAX], temporary[TEMPORARY_PATH_SIZE];
} Output;

// Collective.
Status output_begin(Comm comm, const char *path, Output *output);

// Local. No byte may be written twice. A failure is remembered, and reported by output_status and
// output_commit.
void output_write_at(Output *output, int64_t offset, const void *data, int64_t bytes);

// Collective. For long writers, to stop at the first failure.
Status output_status(Output *output);

// Collective. With a set, which may be NULL, the file is finished and left to output_set_commit.
Status output_commit(Output *output, OutputSet *set);

// Collective. If one file cannot be moved into place, the earlier files of the others come back.
Status output_set_commit(Comm comm, OutputSet *set);

// Local. Removes the files that are still waiting.
void output_set_discard(OutputSet *set);

// Local. Removes an uncommitted file.
void output_discard(Output *output);

// Collective. Refuses a path that cannot be written, without touching a file that is there, and
// removes what killed jobs left beside it.
Status output_check_writable(Comm comm, const char *path);

// For the rest of store/. The first is collective, and the last two return 0 or an errno.
void output_write_fragments(Output *output);
int write_fully(int descriptor, int64_t offset, const void *data, int64_t bytes);
int read_fully(int descriptor, int64_t offset, void *data, int64_t bytes);
