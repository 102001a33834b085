// Batches of rows. A batch depends on the seed and its number alone, and is shared out among the
// ranks by position, wherever its rows are stored.
#pragma once

#include "base/random.h"
#include "comm/partition.h"

// A table's cells with, for each of this rank's rows, a target (NaN for none) and a weight.
typedef struct {
    RowMatrix matrix;
    float *targets, *weights; // either may be NULL
} Examples;

static inline double examples_weight(const Examples *examples, int64_t row) {
    return examples->weights ? examples->weights[row] : 1;
}

// Whether a model can learn from the row.
static inline bool examples_is_taught(const Examples *examples, int64_t row) {
    return !(examples->targets && isnan(examples->targets[row])) &&
           examples_weight(examples, row) > 0;
}

// The weights as doubles in the arena, or NULL if there are none. Check arena_status afterwards.
const double *examples_wide_weights(const Examples *examples, Arena *arena);

// This rank's part of rows.total rows.
typedef struct {
    RowRange rows;
    const float *values, *targets, *weights;
} Batch;

// For a pass through each rank's own rows, `size` at a time, that holds collective calls: every
// rank has the same number of chunks, some of them empty.
int64_t examples_chunk_count(Comm comm, const Examples *examples, int64_t size);
Batch examples_chunk(const Examples *examples, int64_t number, int64_t size);

// The rows at positions [first, first + count) of a fixed shuffle of a table.
typedef struct {
    const Examples *examples;
    Permutation shuffle;
    int64_t first, count;
} Subset;

Subset subset_of_all(const Examples *examples, RandomKey key);

// Collective. Copies at most `max_rows` of the subset's rows into the arena, as a table of their
// own.
Status subset_copy(Comm comm, Arena *arena, Subset subset, int64_t max_rows, Examples *copy);

// Collective. Each rank gets the rows that it lists, as a table for that rank alone.
Status examples_copy(Comm comm, Arena *arena, const Examples *from, const int64_t *rows,
                     int64_t count, Examples *copy);

// Goes through a subset again and again, each time in a new order.
typedef struct {
    Comm comm;
    Subset subset;
    RowRange positions; // in a batch
    RandomKey key;
    // Several batches are fetched at once, so that small steps do not wait on messages.
    int64_t batches_held, first_held;
    int64_t *wanted;
    Examples held;
} Feed;

// batch_size is at most subset.count. The arena owns the buffers; check arena_status afterwards.
Feed feed_create(Arena *arena, Comm comm, Subset subset, int64_t batch_size, RandomKey key);

// Collective. The batch lasts until the next call.
Status feed_get(Feed *feed, int64_t number, Batch *batch);
