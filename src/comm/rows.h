// Moving rows between ranks. All functions are collective.
#pragma once

#include "base/random.h"
#include "comm/partition.h"

#include <stddef.h>
#include <string.h>

// This rank's block, under range_of_rank, of an array with rows of any one size.
typedef struct {
    RowRange rows;
    size_t row_bytes;
    const void *data;
    Spool *spool; // in place of the data
} RowSource;

// Local. Valid until the source is asked for another row.
static inline const void *source_row(RowSource source, int64_t own_row) {
    return source.spool ? spool_read(source.spool, own_row, 1)
                        : (const char *)source.data + own_row * source.row_bytes;
}

// Local.
static inline void source_copy_row(RowSource source, int64_t own_row, void *out) {
    if (source.spool)
        spool_copy_row(source.spool, own_row, out);
    else
        memcpy(out, source_row(source, own_row), source.row_bytes);
}

static inline RowSource row_source_of(const RowMatrix *matrix) {
    return (RowSource){.rows = matrix->rows,
                       .row_bytes = matrix->width * sizeof(float),
                       .data = matrix->values,
                       .spool = matrix->value_spool};
}

static inline RowSource row_codes_of(const RowMatrix *matrix) {
    return (RowSource){.rows = matrix->rows,
                       .row_bytes = matrix->code_width * sizeof(float),
                       .data = matrix->codes,
                       .spool = matrix->code_spool};
}

// For a matrix that has weights.
static inline RowSource row_weights_of(const RowMatrix *matrix) {
    return (RowSource){.rows = matrix->rows, .row_bytes = sizeof(double), .data = matrix->weights};
}

// For a matrix that has clusters.
static inline RowSource row_clusters_of(const RowMatrix *matrix) {
    return (RowSource){
        .rows = matrix->rows, .row_bytes = sizeof(uint32_t), .data = matrix->clusters};
}

// Each rank asks for its own list of global rows, repeats allowed, and gets them in that order.
Status rows_fetch(Comm comm, RowSource source, const int64_t *rows, int count, void *out);

// One of several arrays with the same rows, and where its listed rows go. One whose rows have no
// bytes is skipped.
typedef struct {
    RowSource source;
    void *out;
} RowFetch;

size_t fetched_row_bytes(const RowFetch *arrays, int array_count);

// As rows_fetch, with a row's share of every array in one message.
Status rows_fetch_together(Comm comm, const RowFetch *arrays, int array_count, const int64_t *rows,
                           int count);

// Every rank asks for the same list.
Status rows_gather(Comm comm, RowSource source, const int64_t *rows, int count, void *out);

// The same, but only rank 0 gets the rows. The others' `out` is not used.
Status rows_collect(Comm comm, RowSource source, const int64_t *rows, int count, void *out);

// Every rank gets global rows [first, first + count).
Status rows_gather_range(Comm comm, RowSource source, int64_t first, int count, void *out);

// Adds values[i][0..width) to global row rows[i] of `sums`, this rank's block of a total × width
// array. Integers make the result independent of who adds what.
Status rows_scatter_add(Comm comm, int64_t total, int width, const int64_t *rows,
                        const int64_t *values, int count, int64_t *sums);

// For several such moves with one list, whose owners are then told of it only once. The route
// borrows the list, and the arena owns the rest.
typedef struct RowRoute RowRoute;
Status rows_route(Comm comm, int64_t total, size_t max_row_bytes, const int64_t *rows, int count,
                  Arena *arena, RowRoute **route);
void route_fetch(const RowRoute *route, const RowFetch *arrays, int array_count);
void route_scatter_add(const RowRoute *route, int width, const int64_t *values, int64_t *sums);

// Sends the first counts[0] of `items` to rank 0, the next counts[1] to rank 1, and so on. What
// arrives is in the arena, in the order of its senders.
Status rows_deal(Comm comm, size_t item_bytes, const void *items, const int64_t *counts,
                 Arena *arena, void **received, int64_t *received_count);

// Moves rows from any layout to any other: this rank holds the global rows `from`, and wants `to`.
Status rows_redistribute(Comm comm, size_t row_bytes, RowRange from, const void *in, RowRange to,
                         void *out);

// The same, where either end may be a spool that gives MATRIX_MAX_ROWS at once.
typedef struct {
    RowRange rows;
    void *data;
    Spool *spool; // in place of the data
} RowTarget;

Status rows_move(Comm comm, RowSource from, RowTarget to);

// A hash of all rows and their order, the same on any number of ranks.
uint64_t rows_fingerprint(Comm comm, RowSource source);
