#include "stats/sample.h"

#include "base/order.h"
#include "comm/select.h"
#include "stats/moments.h"

static Status list_uniformly(Comm comm, int64_t total, RandomKey key, int count, Arena *arena,
                             int64_t **rows) {
    *rows = ARENA_ARRAY(arena, int64_t, count);
    TRY(comm_agree(comm, arena_status(arena)));
    const Permutation order = permutation_make(key, total);
    permutation_list(&order, 0, count, *rows);
    return STATUS_OK;
}

Status uniform_sample(Comm comm, RowSource source, RandomKey key, int count, void *out) {
    SCOPED_ARENA(scratch);
    int64_t *rows;
    TRY(list_uniformly(comm, source.rows.total, key, count, &scratch, &rows));
    return rows_gather(comm, source, rows, count, out);
}

Status collect_sample(Comm comm, const RowFetch *arrays, int array_count, RandomKey key,
                      int count) {
    SCOPED_ARENA(scratch);
    int64_t *rows;
    TRY(list_uniformly(comm, arrays->source.rows.total, key, count, &scratch, &rows));
    for (int a = 0; a < array_count; a++)
        if (arrays[a].source.row_bytes > 0)
            TRY(rows_collect(comm, arrays[a].source, rows, count, arrays[a].out));
    return STATUS_OK;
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

// Priority sampling (Duffield, Lund and Thorup), where a row's size is the sum of its two weights.
// Rows of equal number share this variate in (0, 1], so two copies of a table give the same sample.
static double uniform_of(RandomKey key, int64_t row) {
    return (double)(int64_t)((mix_bits(key.bits + row) >> 11) + 1) * 0x1p-53;
}

static Status allocate(Comm comm, Arena *arena, PrioritySample *sample) {
    const int count = sample->count;
    sample->rows = ARENA_ARRAY(arena, int64_t, count);
    sample->plain = ARENA_ARRAY(arena, float, count);
    sample->weighted = ARENA_ARRAY(arena, float, count);
    sample->places = ARENA_ARRAY(arena, int, count);
    sample->sizes = ARENA_ARRAY(arena, double, count);
    sample->priorities = ARENA_ARRAY(arena, double, count);
    return comm_agree(comm, arena_status(arena));
}

// Scales weights to a sum of 1, and returns their effective number.
static double normalise(float *weights, int count) {
    double sum = 0, squares = 0;
    for (int i = 0; i < count; i++) {
        sum += weights[i];
        squares += square(weights[i]);
    }
    for (int i = 0; i < count && sum > 0; i++)
        weights[i] = (float)(weights[i] / sum);
    return squares > 0 ? effective_size(sum, squares) : 1;
}

// A row is drawn with probability min(1, size / threshold), and stands for its inverse.
static float inverse_probability(double size, double threshold) {
    return (float)fmax(1, threshold / size);
}

// The variance of the table's mean, and what sampling its rows adds to that.
static double effect_of_counts(bool is_whole, double of_sample, double of_rows, double of_units) {
    return of_sample / of_units + (is_whole ? 0 : fmax(1 - of_sample / of_rows, 0));
}

static void finish(PrioritySample *sample) {
    sample->is_whole = sample->threshold == 0;
    sample->effective_plain = normalise(sample->plain, sample->count);
    sample->effective_weighted = normalise(sample->weighted, sample->count);
    if (sample->counted_rows) {
        sample->design_effect = effect_of_counts(sample->is_whole, sample->effective_plain,
                                                 sample->rows_plain, sample->table_plain);
        sample->weighted_design_effect =
            effect_of_counts(sample->is_whole, sample->effective_weighted, sample->rows_weighted,
                             sample->table_weighted);
        sample->effective_plain /= sample->design_effect;
        sample->effective_weighted /= sample->weighted_design_effect;
        return;
    }
    // Rows of one cluster add as much variance to the sample's mean as to the table's.
    const double repeated = 1 - 1 / sample->table_design_effect;
    sample->design_effect = 1 + repeated * sample->effective_plain / sample->table_plain;
    sample->weighted_design_effect = sample->design_effect;
    sample->effective_plain /= sample->design_effect;
    sample->effective_weighted /=
        1 + repeated * sample->effective_weighted / sample->table_weighted;
}

Status priority_sample(Comm comm, const RowMatrix *table, const double *fitted, RandomKey key,
                       int rows, Arena *arena, PrioritySample *sample) {
    const RowRange own = table->rows;
    const WeightTotals plain = weights_total(comm, own, table->weights);
    const WeightTotals weighted = fitted ? weights_total(comm, own, fitted) : plain;
    const double factor = weighted.mean > 0 ? 1 / fmax(weighted.mean, 0x1p-1020) : 1;
    const double threshold = own.total > rows ? 2 * (double)own.total / rows : 0;
    SCOPED_ARENA(scratch);
    bool *chosen = ARENA_ARRAY(&scratch, bool, own.count);
    TRY(comm_agree(comm, arena_status(&scratch)));
    int64_t count = 0;
    for (int64_t i = 0; i < own.count; i++) {
        const double size =
            row_weight(table, i) + (fitted ? factor * fitted[i] : row_weight(table, i));
        chosen[i] = size > threshold * uniform_of(key, own.first + i);
        count += chosen[i];
    }
    const double effect = design_effect_of(table);
    double units[] = {plain.effective_rows, weighted.effective_rows};
    for (int k = 0; k < 2 && table->counted_rows; k++)
        units[k] = effective_under(comm, table, k == 1 && fitted ? fitted : table->weights);
    *sample = (PrioritySample){.count = (int)comm_sum_i64(comm, count),
                               .table_plain = fmax(units[0] / effect, 1),
                               .table_weighted = fmax(units[1] / effect, 1),
                               .table_design_effect = effect,
                               .rows_plain = plain.effective_rows,
                               .rows_weighted = weighted.effective_rows,
                               .counted_rows = table->counted_rows,
                               .threshold = threshold};
    TRY(allocate(comm, arena, sample));
    list_chosen(comm, own, chosen, sample->rows);
    for (int k = 0; k < sample->count; k++) {
        if (range_holds(own, sample->rows[k])) {
            const int64_t i = sample->rows[k] - own.first;
            sample->plain[k] = (float)row_weight(table, i);
            sample->weighted[k] = fitted ? (float)(factor * fitted[i]) : sample->plain[k];
        }
    }
    comm_reduce_all(comm, sample->plain, sample->count, MPI_FLOAT, MPI_SUM);
    comm_reduce_all(comm, sample->weighted, sample->count, MPI_FLOAT, MPI_SUM);
    for (int k = 0; k < sample->count; k++) {
        const double size = sample->sizes[k] = (double)sample->plain[k] + sample->weighted[k];
        sample->priorities[k] = size / uniform_of(key, sample->rows[k]);
        sample->plain[k] *= inverse_probability(size, threshold);
        sample->weighted[k] *= inverse_probability(size, threshold);
    }
    finish(sample);
    return STATUS_OK;
}

Status priority_narrow(Comm comm, const PrioritySample *wide, int rows, Arena *arena,
                       PrioritySample *narrow) {
    SCOPED_ARENA(scratch);
    double *priorities = ARENA_ARRAY(&scratch, double, wide->count);
    TRY(comm_agree(comm, arena_status(&scratch)));
    memcpy(priorities, wide->priorities, wide->count * sizeof *priorities);
    const int left_out = wide->count - rows;
    *narrow = (PrioritySample){
        .count = (int)min_i64(rows, wide->count),
        .table_plain = wide->table_plain,
        .table_weighted = wide->table_weighted,
        .table_design_effect = wide->table_design_effect,
        .rows_plain = wide->rows_plain,
        .rows_weighted = wide->rows_weighted,
        .counted_rows = wide->counted_rows,
        .threshold =
            left_out > 0 ? select_value(priorities, wide->count, left_out - 1) : wide->threshold};
    TRY(allocate(comm, arena, narrow));
    int k = 0;
    for (int i = 0; i < wide->count; i++) {
        if (left_out > 0 && wide->priorities[i] <= narrow->threshold)
            continue;
        const float growth = inverse_probability(wide->sizes[i], narrow->threshold) /
                             inverse_probability(wide->sizes[i], wide->threshold);
        narrow->rows[k] = wide->rows[i];
        narrow->plain[k] = growth * wide->plain[i];
        narrow->weighted[k] = growth * wide->weighted[i];
        narrow->sizes[k] = wide->sizes[i];
        narrow->priorities[k] = wide->priorities[i];
        narrow->places[k++] = i;
    }
    narrow->count = k;
    finish(narrow);
    return STATUS_OK;
}

Status priority_gather(Comm comm, const PrioritySample *sample, const RowMatrix *table,
                       Arena *arena, float **values) {
    *values = ARENA_ARRAY(arena, float, ((int64_t)sample->count * table->width));
    TRY(comm_agree(comm, arena_status(arena)));
    return rows_gather(comm, row_source_of(table), sample->rows, sample->count, *values);
}

Status priority_gather_clusters(Comm comm, const PrioritySample *sample, const RowMatrix *table,
                                Arena *arena, uint32_t **clusters) {
    *clusters = NULL;
    if (!table->clusters)
        return STATUS_OK;
    *clusters = ARENA_ARRAY(arena, uint32_t, sample->count);
    TRY(comm_agree(comm, arena_status(arena)));
    return rows_gather(comm, row_clusters_of(table), sample->rows, sample->count, *clusters);
}
