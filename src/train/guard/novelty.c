#include "train/guard/novelty.h"

#include "base/order.h"
#include "stats/bins.h"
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
    values->variance = values->count > 0 ? moments_variance(moments) : 0;
    values->distinct = (int)sort_distinct(values->sorted, values->count);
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

enum { PAIR_BINS = 32, NO_PAIR_BIN = PAIR_BINS - 1, PAIR_QUANTILES = 9 };

static BinMapper choose_bins(const InputLayout *layout, const Examples *sample, int column,
                             double *room) {
    const bool is_category = column_is_category(&layout->columns[column]);
    int count = 0;
    for (int64_t i = 0; i < sample->matrix.rows.count; i++) {
        room[count] = layout_value(layout, matrix_rows(&sample->matrix, i, 1), column);
        count += !isnan(room[count]) && examples_is_taught(sample, i);
    }
    sort_values(room, count);
    BinMapper mapper = bins_without_edges(is_category, NO_PAIR_BIN);
    // A category's commonest levels have the lowest codes.
    for (int level = 0; level < NO_PAIR_BIN - 1 && is_category; level++)
        bins_add_edge(&mapper, level);
    for (int64_t k = 1; k < PAIR_QUANTILES && !is_category && count > 0; k++)
        bins_add_edge(&mapper, room[k * (count - 1) / PAIR_QUANTILES]);
    return mapper;
}

typedef double PairCounts[PAIR_BINS][PAIR_BINS];

static void count_pair(const InputLayout *layout, const Examples *rows, const int columns[2],
                       const BinMapper *const mappers[2], PairCounts counts) {
    memset(counts, 0, sizeof(PairCounts));
    for (int64_t i = 0; i < rows->matrix.rows.count; i++) {
        const float *row = matrix_rows(&rows->matrix, i, 1);
        counts[bin_of(mappers[0], layout_value(layout, row, columns[0]))]
              [bin_of(mappers[1], layout_value(layout, row, columns[1]))] +=
            examples_is_taught(rows, i);
    }
}

// Of all the rows: those whose two bins were each taught, but never together.
static double share_in_new_cells(PairCounts taught, PairCounts rows) {
    double margins[2][PAIR_BINS] = {0}, count = 0, total = 0;
    for (int a = 0; a < PAIR_BINS; a++)
        for (int b = 0; b < PAIR_BINS; b++)
            margins[0][a] += taught[a][b], margins[1][b] += taught[a][b], total += rows[a][b];
    for (int a = 0; a < NO_PAIR_BIN; a++)
        for (int b = 0; b < NO_PAIR_BIN; b++)
            count += taught[a][b] == 0 && margins[0][a] > 0 && margins[1][b] > 0 ? rows[a][b] : 0;
    return total > 0 ? count / total : 0;
}

Status novelty_of_pairs(Comm comm, const TrainingData *data, const Examples *held_out,
                        const RowMatrix *test, RandomKey key, const TopItems *columns, int leading,
                        NovelPair *found) {
    const InputLayout *layout = &data->layout;
    SCOPED_ARENA(scratch);
    Examples sample;
    TRY(sample_rows(comm, &data->train, key, &scratch, &sample));
    double *room = ARENA_ARRAY(&scratch, double, sample.matrix.rows.count);
    BinMapper *mappers = ARENA_ARRAY(&scratch, BinMapper, columns->count);
    TRY(comm_agree(comm, arena_status(&scratch)));
    *found = (NovelPair){0};
    for (int a = 0; a < columns->count; a++) {
        mappers[a] = choose_bins(layout, &sample, columns->items[a], room);
        for (int b = 0; b < a && b < leading; b++) {
            const int pair[] = {columns->items[b], columns->items[a]};
            const BinMapper *const of_pair[] = {&mappers[b], &mappers[a]};
            PairCounts taught, others[2];
            count_pair(layout, &sample, pair, of_pair, taught);
            count_pair(layout, held_out, pair, of_pair, others[0]);
            count_pair(layout, &(Examples){.matrix = *test}, pair, of_pair, others[1]);
            comm_reduce_all(comm, others, 2L * PAIR_BINS * PAIR_BINS, MPI_DOUBLE, MPI_SUM);
            const double share =
                share_in_new_cells(taught, others[1]) - share_in_new_cells(taught, others[0]);
            if (share > found->share)
                *found = (NovelPair){{pair[0], pair[1]}, share};
        }
    }
    return STATUS_OK;
}
