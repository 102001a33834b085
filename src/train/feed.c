#include "train/feed.h"

#include "comm/scattered.h"

enum { PREFETCH_FLOATS = 1 << 16, PREFETCHED_BATCHES = 32, NO_BATCH = -1 };

const double *examples_wide_weights(const Examples *examples, Arena *arena) {
    const int64_t count = examples->matrix.rows.count;
    double *weights = examples->weights ? ARENA_ARRAY(arena, double, count) : NULL;
    for (int64_t i = 0; weights && i < count; i++)
        weights[i] = examples->weights[i];
    return weights;
}

int64_t examples_chunk_count(Comm comm, const Examples *examples, int64_t size) {
    return divide_up(divide_up(examples->matrix.rows.total, comm.size), size);
}

Batch examples_chunk(const Examples *examples, int64_t number, int64_t size) {
    const RowRange rows = examples->matrix.rows;
    const int64_t start = min_i64(number * size, rows.count);
    const int64_t count = min_i64(size, rows.count - start);
    return (Batch){.rows = {rows.total, rows.first + start, count},
                   .values = matrix_rows(&examples->matrix, start, count),
                   .targets = examples->targets ? examples->targets + start : NULL,
                   .weights = examples->weights ? examples->weights + start : NULL};
}

static Examples examples_alloc(Arena *arena, const Examples *like, RowRange rows) {
    const int width = like->matrix.width;
    return (Examples){
        {.rows = rows, .width = width, .values = ARENA_ARRAY(arena, float, (rows.count * width))},
        like->targets ? ARENA_ARRAY(arena, float, rows.count) : NULL,
        like->weights ? ARENA_ARRAY(arena, float, rows.count) : NULL};
}

typedef Status Fetch(Comm comm, const RowFetch *arrays, int array_count, const int64_t *rows,
                     int count);

static Status examples_fetch(Comm comm, Fetch *fetch, const Examples *from, const int64_t *rows,
                             Examples *to) {
    const RowRange held = from->matrix.rows;
    const RowFetch arrays[] = {{.source = row_source_of(&from->matrix), .out = to->matrix.values},
                               {.source = {.rows = held,
                                           .row_bytes = from->targets ? sizeof(float) : 0,
                                           .data = from->targets},
                                .out = to->targets},
                               {.source = {.rows = held,
                                           .row_bytes = from->weights ? sizeof(float) : 0,
                                           .data = from->weights},
                                .out = to->weights}};
    return fetch(comm, arrays, LENGTH_OF(arrays), rows, (int)to->matrix.rows.count);
}

Subset subset_of_all(const Examples *examples, RandomKey key) {
    const int64_t total = examples->matrix.rows.total;
    return (Subset){
        .examples = examples, .shuffle = permutation_make(key, total), .first = 0, .count = total};
}

Status subset_copy(Comm comm, Arena *arena, Subset subset, int64_t max_rows, Examples *copy) {
    const RowRange rows = range_of_rank(comm, min_i64(subset.count, max_rows));
    SCOPED_ARENA(scratch);
    int64_t *wanted = ARENA_ARRAY(&scratch, int64_t, rows.count);
    *copy = examples_alloc(arena, subset.examples, rows);
    TRY(comm_agree(comm, arenas_status(arena, &scratch)));
    permutation_list(&subset.shuffle, subset.first + rows.first, rows.count, wanted);
    return examples_fetch(comm, rows_fetch_together, subset.examples, wanted, copy);
}

Status examples_copy(Comm comm, Arena *arena, const Examples *from, const int64_t *rows,
                     int64_t count, Examples *copy) {
    *copy = examples_alloc(arena, from, (RowRange){.total = count, .count = count});
    TRY(comm_agree(comm, arena_status(arena)));
    return examples_fetch(comm, rows_fetch_together, from, rows, copy);
}

// A full batch is the same rows at every step, so they are fetched once.
static bool is_full_batch(const Feed *feed) {
    return feed->positions.total == feed->subset.count;
}

// A fetch costs a message for each rank, and a sweep through a table on disk. Both are spread over
// more batches.
static int64_t batches_to_hold(Comm comm, const RowMatrix *matrix, int64_t batch_size) {
    const int64_t factor = matrix->value_spool ? 8 : min_i64(divide_up(comm.size, 16), 4);
    const int64_t largest_part = divide_up(batch_size, comm.size) * matrix->width;
    return min_i64(divide_up(factor * PREFETCH_FLOATS, largest_part), factor * PREFETCHED_BATCHES);
}

Feed feed_create(Arena *arena, Comm comm, Subset subset, int64_t batch_size, RandomKey key) {
    Feed feed = {.comm = comm,
                 .subset = subset,
                 .positions = range_of_rank(comm, batch_size),
                 .key = key,
                 .batches_held = 1,
                 .first_held = NO_BATCH};
    if (!is_full_batch(&feed))
        feed.batches_held = batches_to_hold(comm, &subset.examples->matrix, batch_size);
    const int64_t rows = feed.batches_held * feed.positions.count;
    feed.wanted = ARENA_ARRAY(arena, int64_t, rows);
    feed.held = examples_alloc(arena, subset.examples, (RowRange){rows, 0, rows});
    return feed;
}

static void list_rows(const Feed *feed, int64_t number, int64_t *rows) {
    const Subset *subset = &feed->subset;
    const int64_t first = number * feed->positions.total + feed->positions.first;
    const int64_t count = feed->positions.count;
    for (int64_t done = 0; done < count;) {
        const int64_t epoch = (first + done) / subset->count, at = (first + done) % subset->count;
        const int64_t in_epoch = min_i64(count - done, subset->count - at);
        const Permutation order = permutation_make(random_subkey(feed->key, epoch), subset->count);
        permutation_list(&order, at, in_epoch, rows + done);
        done += in_epoch;
    }
    for (int64_t i = 0; i < count; i++)
        rows[i] += subset->first;
    permutation_apply(&subset->shuffle, count, rows);
}

Status feed_get(Feed *feed, int64_t number, Batch *batch) {
    if (is_full_batch(feed))
        number = 0;
    const int64_t first = number - number % feed->batches_held, count = feed->positions.count;
    if (first != feed->first_held) {
        for (int64_t i = 0; i < feed->batches_held; i++)
            list_rows(feed, first + i, feed->wanted + i * count);
        const Examples *table = feed->subset.examples;
        TRY(examples_fetch(feed->comm,
                           table->matrix.value_spool ? rows_fetch_scattered : rows_fetch_together,
                           table, feed->wanted, &feed->held));
        feed->first_held = first;
    }
    *batch = examples_chunk(&feed->held, number - first, count);
    batch->rows = feed->positions;
    return STATUS_OK;
}
