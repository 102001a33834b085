// A column of categories, by all its levels: also those that the encoder pooled into one feature.
#include "judge/compare/column.h"

#include "base/top_items.h"
#include "stats/fixed_sum.h"

// In fixed point, so that the number of ranks does not show.
typedef struct {
    int64_t weights[SIDE_COUNT];
    int64_t train_rows; // of any weight
} LevelTally;

typedef struct {
    int count; // the last stands for the missing cells
    LevelTally *of;
    double totals[SIDE_COUNT];
} Levels;

static int level_of(const Levels *levels, float cell) {
    return isnan(cell) ? levels->count - 1 : (int)cell;
}

static double share_of(const Levels *levels, int level, Side side) {
    return (double)levels->of[level].weights[side] / fmax(levels->totals[side], 1);
}

static double scale_of(Comm comm, RowRange rows, const double *weights) {
    const double largest = comm_largest(comm, weights, rows.count);
    return fixed_scale(largest > 0 ? largest : 1, (double)rows.total);
}

static void count_levels(Comm comm, const SampledColumn *column, const double *fitted,
                         Levels *levels) {
    const RowMatrix *train = column->sample->train.table, *test = column->sample->test.table;
    const double *weighted = fitted ? fitted : train->weights;
    const double train_scale = scale_of(comm, train->rows, train->weights),
                 weighted_scale = scale_of(comm, train->rows, weighted),
                 test_scale = scale_of(comm, test->rows, test->weights);
    for (int64_t i = 0; i < train->rows.count; i++) {
        LevelTally *tally = &levels->of[level_of(levels, cell_at(&column->reader, train, i))];
        tally->weights[SIDE_TRAIN] += fixed_steps(row_weight(train, i), train_scale);
        tally->weights[SIDE_WEIGHTED] += fixed_steps(weighted ? weighted[i] : 1, weighted_scale);
        tally->train_rows += row_weight(train, i) > 0;
    }
    for (int64_t i = 0; i < test->rows.count; i++)
        levels->of[level_of(levels, cell_at(&column->reader, test, i))].weights[SIDE_TEST] +=
            fixed_steps(row_weight(test, i), test_scale);
    comm_reduce_all(comm, levels->of, (int64_t)levels->count * (SIDE_COUNT + 1), MPI_INT64_T,
                    MPI_SUM);
    for (int level = 0; level < levels->count; level++)
        for (Side side = 0; side < SIDE_COUNT; side++)
            levels->totals[side] += (double)levels->of[level].weights[side];
}

// By chance, a level's two shares are at most one standard error apart on average, and the sum of
// those gaps varies little more than a single one.
static Gap total_variation(const SampledColumn *column, const Levels *levels, Side side) {
    const RowSample *train = &column->sample->train, *test = &column->sample->test;
    const double n = side == SIDE_TRAIN ? train->table_plain : train->table_weighted,
                 m = test->table_plain, noise = 1 / n + 1 / m;
    double gaps = 0, errors = 0;
    for (int level = 0; level < levels->count; level++) {
        const double p = share_of(levels, level, side), q = share_of(levels, level, SIDE_TEST);
        const double pooled = clip((n * p + m * q) / (n + m), 0, 1);
        gaps += fabs(p - q);
        errors += sqrt(pooled * (1 - pooled) * noise);
    }
    return (Gap){gaps / 2, errors / 2 + 0.3 * sqrt(2 * column->surprise * noise)};
}

// The commonest levels have a bin each, dealt out to the two halves so as to keep them even.
static void fill_bins(const SampledColumn *column, const Levels *levels) {
    static const uint8_t bins_by_rank[] = {0, 2, 3, 1, 5, 6}, other_bin = 7;
    TopItems commonest = {.max = LENGTH_OF(bins_by_rank)};
    for (int level = 0; level < levels->count - 1; level++)
        top_items_offer(&commonest, level,
                        share_of(levels, level, SIDE_TRAIN) + share_of(levels, level, SIDE_TEST));
    for (int i = 0; i < column->sample->train.count + column->sample->test.count; i++) {
        uint8_t bin = isnan(column->cells[i]) ? COARSE_MISSING : other_bin;
        for (int rank = 0; rank < commonest.count; rank++)
            bin = column->cells[i] == (float)commonest.items[rank] ? bins_by_rank[rank] : bin;
        column->bins[i] = bin;
    }
}

// Without a shift, new rows have unseen levels about as often as training rows have a level of
// their own (Good and Turing). So a column of many rare levels is not for that unsupported.
static Unsupported find_unseen(const SampledColumn *column, const Levels *levels) {
    const PairSample *sample = column->sample;
    const int missing = levels->count - 1;
    double unseen = 0, alone = 0;
    Unsupported found = {0};
    for (int level = 0; level < missing; level++) {
        const double share =
            levels->of[level].train_rows == 0 ? share_of(levels, level, SIDE_TEST) : 0;
        unseen += share;
        alone += levels->of[level].train_rows == 1 ? share_of(levels, level, SIDE_TRAIN) : 0;
        found.outside += level < column->reader.source->levels.count ? share : 0;
    }
    const double holes =
        levels->of[missing].train_rows == 0 ? share_of(levels, missing, SIDE_TEST) : 0;
    found.outside += holes;
    found.by[SIGN_LEVEL] =
        run_surprise(sample, unseen - 1.5 * alone) >= surprising_run(column) ? unseen : 0;
    found.by[SIGN_MISSING] = run_surprise(sample, holes) >= surprising_run(column) ? holes : 0;
    for (int i = sample->train.count; i < sample->train.count + sample->test.count; i++) {
        const int level = level_of(levels, column->cells[i]);
        column->is_unsupported[i] |= levels->of[level].train_rows == 0 &&
                                     found.by[level == missing ? SIGN_MISSING : SIGN_LEVEL] > 0;
    }
    return found;
}

Status levels_compare(Comm comm, const SampledColumn *column, const double *fitted,
                      ColumnDistance *distance) {
    SCOPED_ARENA(scratch);
    Levels levels = {.count = cell_levels(&column->reader) + 1};
    levels.of = ARENA_ARRAY(&scratch, LevelTally, levels.count);
    TRY(comm_agree(comm, arena_status(&scratch)));
    count_levels(comm, column, fitted, &levels);
    fill_bins(column, &levels);
    *distance = (ColumnDistance){.distance = {total_variation(column, &levels, SIDE_TRAIN),
                                              total_variation(column, &levels, SIDE_WEIGHTED)},
                                 .unsupported = find_unseen(column, &levels)};
    return STATUS_OK;
}
