// Arrays of rows that lie on disk and are reached through a small window, for tables that do not
// fit in memory, or that are computed from other rows. They are read and written, not mapped: a
// mapping would count against a limit on address space, and its pages against the resident memory
// that schedulers watch.
//
// Functions are local. A failure is remembered, and the rows are zeros from then on.
#pragma once

#include "base/arena.h"

// One rank's file, for all its spools. It has no name, so nothing is left however the job ends.
typedef struct SpoolFile SpoolFile;

// Without a `folder`, takes the first usual place for temporary files that is not itself in memory.
Status spool_file_open(const char *folder, SpoolFile **file);
void spool_file_close(SpoolFile **file);

// These take NULL for a job that has no such file.
Status spool_file_status(const SpoolFile *file);
int64_t spool_file_bytes(const SpoolFile *file);

typedef struct Spool Spool;

typedef struct {
    int64_t rows, row_bytes;
    int64_t max_count; // of rows that are asked for at once
} SpoolShape;

// Starts zeroed. Without a file, all its rows are in the arena. Check arena_status afterwards.
Spool *spool_create(SpoolFile *file, Arena *arena, SpoolShape shape);

// The memory that it takes, if it has a file.
double spool_bytes(SpoolShape shape);

// Rows [first, first + count), valid until the spool is asked for rows outside them. Asking in
// order is quickest.
const void *spool_read(Spool *spool, int64_t first, int64_t count);
void *spool_edit(Spool *spool, int64_t first, int64_t count);

// Makes `count` rows of a view from as many rows of its source. `out` is aligned for a float.
typedef void RowMap(const void *context, const void *in, int64_t count, void *out);

typedef struct {
    const void *data;
    Spool *spool; // in place of the data
    int64_t row_bytes;
    RowMap *map;
    const void *context;
} SpoolSource;

// A spool that cannot be edited, whose rows are made from the source's as they are asked for.
// Check arena_status afterwards.
Spool *spool_view(Arena *arena, SpoolShape shape, SpoolSource source);

// One row, for a caller who skips about.
void spool_copy_row(Spool *spool, int64_t row, void *out);

// Brings a row that is in memory towards the cache.
void spool_prefetch(const Spool *spool, int64_t row);

// Says that a row will soon be read, so that the disk can fetch many scattered ones at once.
void spool_expect(const Spool *spool, int64_t row);
