#include "stats/sample.h"

Status uniform_sample(Comm comm, RowSource source, RandomKey key, int count, void *out) {
    SCOPED_ARENA(scratch);
    int64_t *rows = ARENA_ARRAY(&scratch, int64_t, count);
    TRY(comm_agree(comm, arena_status(&scratch)));
    const Permutation order = permutation_make(key, source.rows.total);
    permutation_list(&order, 0, count, rows);
    return rows_gather(comm, source, rows, count, out);
}

// Turns places in the repeated table into global rows. The running total of the weights is kept in
// whole steps, so that it is the same on any number of ranks, and only for the start of each block.
static Status rows_at_places(Comm comm, const RowMatrix *matrix, int count, int64_t *places) {
    enum { BLOCK_ROWS = 256 };
    const RowRange own = matrix->rows;
    const int64_t blocks = divide_up(own.count, BLOCK_ROWS);
    const int64_t steps_a_place = matrix->counted_rows ? 1 : 1 << 20;
    const double steps_a_weight =
        (double)(steps_a_place * represented_rows(matrix)) / (double)own.total;
    SCOPED_ARENA(scratch);
    int64_t *starts = ARENA_ARRAY(&scratch, int64_t, blocks + 1);
    TRY(comm_agree(comm, arena_status(&scratch)));
    int64_t steps = 0;
    for (int64_t i = 0; i < own.count; i++)
        starts[i / BLOCK_ROWS + 1] = steps += llrint(matrix->weights[i] * steps_a_weight);
    const int64_t below = comm_sum_below(comm, steps), all = comm_sum_i64(comm, steps);
    for (int k = 0; k < count; k++) {
        const int64_t step =
            min_i64(places[k] * steps_a_place + steps_a_place / 2, all - 1) - below;
        places[k] = 0;
        if (step < 0 || step >= steps)
            continue;
        int64_t low = 0, high = blocks;
        while (high - low > 1) {
            const int64_t middle = (low + high) / 2;
            *(starts[middle] <= step ? &low : &high) = middle;
        }
        int64_t row = low * BLOCK_ROWS, end = starts[low];
        while ((end += llrint(matrix->weights[row] * steps_a_weight)) <= step)
            row++;
        places[k] = own.first + row;
    }
    comm_reduce_all(comm, places, count, MPI_INT64_T, MPI_SUM);
    return STATUS_OK;
}

// The first table's rows come first in the result.
static Status sample_of(Comm comm, const RowMatrix *const *tables, int table_count, RandomKey key,
                        int count, float *rows) {
    SCOPED_ARENA(scratch);
    int64_t *places = ARENA_ARRAY(&scratch, int64_t, count), total = 0, first = 0;
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (int t = 0; t < table_count; t++)
        total += represented_rows(tables[t]);
    const Permutation order = permutation_make(key, total);
    for (int t = 0; t < table_count; first += represented_rows(tables[t++])) {
        int found = 0;
        for (int i = 0; i < count; i++) {
            const int64_t place = permutation_at(&order, i % total) - first;
            if (place >= 0 && place < represented_rows(tables[t]))
                places[found++] = place;
        }
        if (tables[t]->weights)
            TRY(rows_at_places(comm, tables[t], found, places));
        TRY(rows_gather(comm, row_source_of(tables[t]), places, found, rows));
        rows += (int64_t)found * tables[t]->width;
    }
    return STATUS_OK;
}

Status weighted_sample(Comm comm, const RowMatrix *matrix, RandomKey key, int count, float *rows) {
    return sample_of(comm, &matrix, 1, key, count, rows);
}

Status pooled_sample(Comm comm, const RowMatrix *train, const RowMatrix *test, RandomKey key,
                     int count, float *rows) {
    return sample_of(comm, (const RowMatrix *[]){train, test}, 2, key, count, rows);
}
