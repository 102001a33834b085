#include "train/guard/novelty.h"

#include "base/order.h"
#include "stats/moments.h"
#include "stats/sample.h"

enum { MIN_ROWS = 1024, MAX_ROWS = 8192, MAX_CELLS = 1 << 19, MANY_VALUES = 64 };
enum { ROWS, FRESH, DISTANCE, SUMS };

// Distances are summed in whole steps, so that no order of the rows changes the sum.
static const double steps = 4096, largest_distance = 100;

typedef struct {
    double *sorted, variance;
    int count, distinct;
    bool is_category;
} Values;

static Status sample_rows(Comm comm, const Examples *train, RandomKey key, Arena *arena,
                          Examples *sample) {
    const RowMatrix *table = &train->matrix;
    const int count = (int)min_i64(
        table->rows.total, (int64_t)clip((double)MAX_CELLS / table->width, MIN_ROWS, MAX_ROWS));
    *sample =
        (Examples){.matrix = {.rows.count = count,
                              .width = table->width,
                              .values = ARENA_ARRAY(arena, float, ((int64_t)count * table->width))},
                   .targets = ARENA_ARRAY(arena, float, count),
                   .weights = train->weights ? ARENA_ARRAY(arena, float, count) : NULL};
    TRY(comm_agree(comm, arena_status(arena)));
    TRY(uniform_sample(comm, row_source_of(table), key, count, sample->matrix.values));
    RowSource source = {.rows = table->rows, .row_bytes = sizeof(float), .data = train->targets};
    TRY(uniform_sample(comm, source, key, count, sample->targets));
    source.data = train->weights;
    return train->weights ? uniform_sample(comm, source, key, count, sample->weights) : STATUS_OK;
}

static void list_values(const Examples *sample, int column, Values *values) {
    MomentSums moments = {0};
    for (int64_t i = 0; i < sample->matrix.rows.count; i++) {
        const float cell = matrix_rows(&sample->matrix, i, 1)[column];
        if (isnan(cell) || !examples_is_taught(sample, i))
            continue;
        values->sorted[values->count++] = cell;
        moments_add(&moments, cell, 1);
    }
    sort_values(values->sorted, values->count);
    values->variance = values->count > 0 ? moments_variance(moments) : 0;
    for (int i = 0; i < values->count; i++)
        if (i == 0 || values->sorted[i] != values->sorted[values->distinct - 1])
            values->sorted[values->distinct++] = values->sorted[i];
}

static void add_cell(const Values *values, double largest, double cell, double *sums) {
    sums[ROWS]++;
    if (isnan(cell) || values->distinct == 0)
        return;
    const double *below = values->sorted, *last = below + values->distinct - 1;
    for (int span = values->distinct; span > 1; span -= span / 2)
        below += below[span / 2] <= cell ? span / 2 : 0;
    const double gap = fmin(fabs(cell - *below), fabs(cell - below[below < last]));
    if (gap == 0)
        return;
    sums[FRESH]++;
    if (!values->is_category && values->variance > 0)
        sums[DISTANCE] += round(steps * fmin(square(gap) / values->variance, largest)) / steps;
}

static double compare(const Values *values, const double *held_out, const double *test) {
    double excess[SUMS] = {0};
    for (int k = FRESH; k < SUMS && held_out[ROWS] > 0; k++)
        excess[k] = fmax(test[k] / test[ROWS] - held_out[k] / held_out[ROWS], 0);
    // Such values name a customer or a place, which a model can learn by heart.
    const bool are_names = (values->is_category || values->distinct >= MANY_VALUES) &&
                           2 * held_out[FRESH] < held_out[ROWS];
    return fmax(excess[DISTANCE], are_names ? excess[FRESH] : 0);
}

Status novelty_measure(Comm comm, const TrainingData *data, const Examples *held_out,
                       const RowMatrix *test, RandomKey key, double *risks) {
    const int columns = data->layout.column_count;
    const double largest = target_has_classes(&data->target) ? 1 : largest_distance;
    SCOPED_ARENA(scratch);
    Examples sample;
    TRY(sample_rows(comm, &data->train, key, &scratch, &sample));
    double *sorted = ARENA_ARRAY(&scratch, double, sample.matrix.rows.count);
    double *sums = ARENA_ARRAY(&scratch, double, (2 * SUMS * (int64_t)columns));
    Values *values = ARENA_ARRAY(&scratch, Values, columns);
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (int64_t c = 0; c < columns; c++) {
        if (training_data_is_drifted(data, (int)c))
            continue;
        double *own = sums + c * 2 * SUMS;
        values[c] =
            (Values){.sorted = sorted, .is_category = column_is_category(&data->layout.columns[c])};
        list_values(&sample, (int)c, &values[c]);
        for (int64_t i = 0; i < held_out->matrix.rows.count; i++)
            if (examples_is_taught(held_out, i))
                add_cell(&values[c], largest, matrix_rows(&held_out->matrix, i, 1)[c], own);
        for (int64_t i = 0; i < test->rows.count; i++)
            add_cell(&values[c], largest, matrix_rows(test, i, 1)[c], own + SUMS);
    }
    comm_reduce_all(comm, sums, (int64_t)columns * 2 * SUMS, MPI_DOUBLE, MPI_SUM);
    for (int64_t c = 0; c < columns; c++)
        risks[c] = compare(&values[c], sums + c * 2 * SUMS, sums + (c * 2 + 1) * SUMS);
    return STATUS_OK;
}
