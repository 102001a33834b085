// Priority sampling (Duffield, Lund and Thorup), where a row's size is the sum of its two weights.
// A uniform sample would miss the few rows that hold most of the weight. Rows of equal number have
// the same luck, so two copies of a table give the same sample.
#include "judge/compare/sample.h"

#include "base/order.h"
#include "comm/rows.h"
#include "comm/select.h"
#include "stats/moments.h"

// Uniform in (0, 1].
static double luck_of(RandomKey key, int64_t row) {
    return (double)(int64_t)((mix_bits(key.bits + row) >> 11) + 1) * 0x1p-53;
}

static Status allocate(Comm comm, Arena *arena, RowSample *sample) {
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

static void finish(RowSample *sample) {
    sample->is_whole = sample->threshold == 0;
    sample->effective_plain = normalise(sample->plain, sample->count);
    sample->effective_weighted = normalise(sample->weighted, sample->count);
}

Status sample_draw(Comm comm, const RowMatrix *table, const double *fitted, RandomKey key, int rows,
                   Arena *arena, RowSample *sample) {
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
        chosen[i] = size > threshold * luck_of(key, own.first + i);
        count += chosen[i];
    }
    *sample = (RowSample){.table = table,
                          .count = (int)comm_sum_i64(comm, count),
                          .table_plain = plain.effective_rows,
                          .table_weighted = fmax(weighted.effective_rows, 1),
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
        sample->priorities[k] = size / luck_of(key, sample->rows[k]);
        sample->plain[k] *= inverse_probability(size, threshold);
        sample->weighted[k] *= inverse_probability(size, threshold);
    }
    finish(sample);
    return STATUS_OK;
}

Status sample_narrow(Comm comm, const RowSample *wide, int rows, Arena *arena, RowSample *narrow) {
    SCOPED_ARENA(scratch);
    double *priorities = ARENA_ARRAY(&scratch, double, wide->count);
    TRY(comm_agree(comm, arena_status(&scratch)));
    memcpy(priorities, wide->priorities, wide->count * sizeof *priorities);
    const int left_out = wide->count - rows;
    *narrow =
        (RowSample){.table = wide->table,
                    .count = (int)min_i64(rows, wide->count),
                    .table_plain = wide->table_plain,
                    .table_weighted = wide->table_weighted,
                    .threshold = left_out > 0 ? select_value(priorities, wide->count, left_out - 1)
                                              : wide->threshold};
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

Status pair_narrow(Comm comm, const PairSample *wide, int rows, Arena *arena, PairSample *narrow) {
    TRY(sample_narrow(comm, &wide->train, rows, arena, &narrow->train));
    return sample_narrow(comm, &wide->test, rows, arena, &narrow->test);
}

Status sample_gather(Comm comm, const RowSample *sample, Arena *arena, float **values) {
    *values = ARENA_ARRAY(arena, float, ((int64_t)sample->count * sample->table->width));
    TRY(comm_agree(comm, arena_status(arena)));
    return rows_gather(comm, row_source_of(sample->table), sample->rows, sample->count, *values);
}
