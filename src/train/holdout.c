#include "train/holdout.h"

#include "comm/rows.h"

#include <stdlib.h>

// Clusters are dealt into buckets, which are held out whole.
enum { BUCKETS = 4096, MIN_CLUSTERS = 8 };

static int bucket_of(const RowMatrix *table, RandomKey key, int64_t row) {
    return (int)(mix_bits(key.bits + table->clusters[row]) % BUCKETS);
}

// Marks the buckets that are held out by negating their rows. The small ones go first, so that
// there are several. The last one is always left to learn from.
static void choose_buckets(int64_t *buckets, int64_t wanted, int64_t total) {
    int64_t taken = 0;
    for (int64_t limit = divide_up(wanted, MIN_CLUSTERS); 2 * taken < wanted && limit < 2 * total;
         limit *= 2) {
        for (int b = 0; b < BUCKETS && taken < wanted; b++) {
            const int64_t rows = buckets[b];
            if (rows > 0 && rows <= limit && taken + rows < total &&
                (taken == 0 || 2 * (taken + rows) <= 3 * wanted)) {
                taken += rows;
                buckets[b] = -rows;
            }
        }
    }
}

// This rank's share of a list of global rows.
typedef struct {
    RowRange rows;
    int64_t *of;
} RowList;

static Status list_clusters(Comm comm, RandomKey key, int64_t wanted, Arena *arena,
                            const RowMatrix *table, RowList *list) {
    SCOPED_ARENA(scratch);
    int64_t *buckets = ARENA_ARRAY(&scratch, int64_t, BUCKETS), count = 0;
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (int64_t i = 0; i < table->rows.count; i++)
        buckets[bucket_of(table, key, i)]++;
    comm_reduce_all(comm, buckets, BUCKETS, MPI_INT64_T, MPI_SUM);
    choose_buckets(buckets, wanted, table->rows.total);
    for (int64_t i = 0; i < table->rows.count; i++)
        count += buckets[bucket_of(table, key, i)] < 0;
    const RowRange own = {comm_sum_i64(comm, count), comm_sum_below(comm, count), count};
    list->rows = range_of_rank(comm, own.total);
    list->of = ARENA_ARRAY(arena, int64_t, list->rows.count);
    int64_t *found = ARENA_ARRAY(&scratch, int64_t, count),
            *even = ARENA_ARRAY(&scratch, int64_t, list->rows.count),
            *places = ARENA_ARRAY(&scratch, int64_t, list->rows.count);
    TRY(comm_agree(comm, arenas_status(arena, &scratch)));
    if (own.total == 0)
        return STATUS_OK;
    for (int64_t i = 0, at = 0; i < table->rows.count; i++)
        if (buckets[bucket_of(table, key, i)] < 0)
            found[at++] = table->rows.first + i;
    TRY(rows_redistribute(comm, sizeof *found, own, found, list->rows, even));
    const Permutation shuffle = permutation_make(key, own.total);
    permutation_list(&shuffle, list->rows.first, list->rows.count, places);
    return rows_fetch(comm,
                      (RowSource){.rows = list->rows, .row_bytes = sizeof *even, .data = even},
                      places, (int)list->rows.count, list->of);
}

static Status copy_listed(Comm comm, Arena *arena, const Examples *from, RowList list,
                          Examples *copy) {
    TRY(examples_copy(comm, arena, from, list.of, list.rows.count, copy));
    copy->matrix.rows = list.rows;
    if (!from->matrix.clusters)
        return STATUS_OK;
    uint32_t *clusters = ARENA_ARRAY(arena, uint32_t, list.rows.count);
    TRY(comm_agree(comm, arena_status(arena)));
    copy->matrix.clusters = clusters;
    return rows_fetch(comm, row_clusters_of(&from->matrix), list.of, (int)list.rows.count,
                      clusters);
}

static int compare_rows(const void *left, const void *right) {
    const int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static Status take_labels_away(Comm comm, RowList list, Examples *train) {
    const RowRange own = train->matrix.rows;
    SCOPED_ARENA(scratch);
    int64_t *counts = ARENA_ARRAY(&scratch, int64_t, comm.size), *received, count;
    TRY(comm_agree(comm, arena_status(&scratch)));
    qsort(list.of, list.rows.count, sizeof *list.of, compare_rows);
    for (int64_t i = 0; i < list.rows.count; i++)
        counts[range_owner(own.total, list.of[i], comm.size)]++;
    TRY(rows_deal(comm, sizeof *list.of, list.of, counts, &scratch, (void **)&received, &count));
    for (int64_t i = 0; i < count; i++)
        train->targets[received[i] - own.first] = NAN;
    return STATUS_OK;
}

Status holdout_take(Comm comm, uint64_t seed, int64_t rows, Arena *arena, TrainingData *data) {
    const RandomKey key = random_key(seed, "validation split");
    const RowMatrix *table = &data->train.matrix;
    Holdout *held = &data->held_out;
    *held = (Holdout){.shuffle = permutation_make(key, table->rows.total)};
    SCOPED_ARENA(scratch);
    RowList list = {.rows = range_of_rank(comm, rows)};
    if (table->clusters && rows > 0) {
        TRY(list_clusters(comm, key, rows, &scratch, table, &list));
    } else {
        held->skipped = rows;
        list.of = ARENA_ARRAY(&scratch, int64_t, list.rows.count);
        TRY(comm_agree(comm, arena_status(&scratch)));
        permutation_list(&held->shuffle, list.rows.first, list.rows.count, list.of);
    }
    TRY(copy_listed(comm, arena, &data->train, list, &held->rows));
    Examples recorded = held->rows;
    if (data->realignment)
        TRY(copy_listed(comm, arena, &(Examples){.matrix = data->recorded}, list, &recorded));
    held->recorded = recorded.matrix;
    return take_labels_away(comm, list, &data->train);
}

Status holdout_copy(Comm comm, Arena *arena, const Examples *held_out, int64_t max_rows,
                    Examples *copy) {
    SCOPED_ARENA(scratch);
    RowList list = {.rows = range_of_rank(comm, min_i64(held_out->matrix.rows.total, max_rows))};
    list.of = ARENA_ARRAY(&scratch, int64_t, list.rows.count);
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (int64_t i = 0; i < list.rows.count; i++)
        list.of[i] = list.rows.first + i;
    return copy_listed(comm, arena, held_out, list, copy);
}
