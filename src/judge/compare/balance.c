#include "judge/compare/balance.h"

#include "base/isa.h"
#include "comm/rows.h"
#include "judge/compare/sample.h"
#include "stats/moments.h"

enum { TILE_FLOATS = MATRIX_MAX_ROWS };

typedef struct {
    const RowMatrix *table;
    const double *weights; // NULL for equal ones
    double unit;
    float *origin; // one of the table's rows, so that a constant has a variance of exactly 0
    double *sums;  // [Σw·x by feature, Σw·x² by feature, Σw], with x measured from the origin
    float *range;  // [−min by feature, max by feature], or NULL
} SideSums;

ISA_BODY void add_rows(const SideSums *moments, int64_t first, int64_t end) {
    const int width = moments->table->width;
    const float *restrict origin = moments->origin;
    double *restrict firsts = moments->sums, *restrict seconds = firsts + width;
    float *restrict range = moments->range;
    const float *restrict row = matrix_rows(moments->table, first, end - first);
    for (int64_t i = first; i < end; i++, row += width) {
        const double weight = moments->weights ? moments->weights[i] * moments->unit : 1;
#pragma omp simd
        for (int k = 0; k < width; k++) {
            const double x = (double)row[k] - origin[k];
            firsts[k] += weight * x;
            seconds[k] += weight * x * x;
        }
        seconds[width] += weight;
        if (!range || weight == 0)
            continue;
#pragma omp simd
        for (int k = 0; k < width; k++) {
            range[k] = -row[k] > range[k] ? -row[k] : range[k];
            range[width + k] = row[k] > range[width + k] ? row[k] : range[width + k];
        }
    }
}

ISA_VARIANTS(add_rows, (const SideSums *moments, int64_t first, int64_t end), (moments, first, end))

static Status moments_begin(Comm comm, const RowMatrix *table, const double *weights, Arena *arena,
                            SideSums *moments) {
    *moments = (SideSums){.table = table,
                          .weights = weights,
                          .unit = weights_unit(comm, weights, table->rows.count),
                          .origin = ARENA_ARRAY(arena, float, table->width),
                          .sums = ARENA_ARRAY(arena, double, 2 * table->width + 1)};
    TRY(comm_agree(comm, arena_status(arena)));
    return rows_gather_range(comm, row_source_of(table), 0, 1, moments->origin);
}

// All are of one table, and take each tile of it in turn while it is in the cache.
static void add_table(Comm comm, const SideSums *moments, int count) {
    void (*const add)(const SideSums *, int64_t, int64_t) = ISA_VARIANT(isa_chosen(), add_rows);
    const RowMatrix *table = moments->table;
    const int64_t tile = divide_up(TILE_FLOATS, table->width);
    for (int64_t first = 0; first < table->rows.count; first += tile)
        for (int i = 0; i < count; i++)
            add(&moments[i], first, min_i64(first + tile, table->rows.count));
    for (int i = 0; i < count; i++)
        comm_reduce_all(comm, moments[i].sums, 2 * table->width + 1, MPI_DOUBLE, MPI_SUM);
}

static MeanAndVariance moments_at(const SideSums *moments, int feature) {
    const int width = moments->table->width;
    const MomentSums sums = {moments->sums[2 * width], moments->sums[feature],
                             moments->sums[width + feature]};
    return (MeanAndVariance){moments->origin[feature] + moments_mean(sums),
                             fmax(moments_variance(sums), 0)};
}

// Takes out the missing cells, which all hold `fill`.
static MeanAndVariance of_present_cells(MeanAndVariance all, double fill, double missing_rate) {
    const double present = 1 - missing_rate;
    if (present < 1e-9)
        return (MeanAndVariance){NAN, NAN};
    const double mean = (all.mean - fill) / present;
    const double variance = (all.variance + square(all.mean - fill)) / present - square(mean);
    return (MeanAndVariance){fill + mean, fmax(variance, 0)};
}

static MeanAndVariance in_own_units(const EncodedPair *pair, const SideSums *moments, int index) {
    const Feature *feature = &pair->encoder->features[index];
    const int indicator = pair->encoder->sources[feature->source].indicator;
    const float moved = pair->centre ? pair->centre[index] : 0;
    MeanAndVariance encoded = moments_at(moments, index);
    if (feature->kind != FEATURE_MISSING && indicator >= 0)
        encoded = of_present_cells(encoded, feature->fill - moved,
                                   moments_at(moments, indicator).mean +
                                       (pair->centre ? pair->centre[indicator] : 0));
    return (MeanAndVariance){feature->offset + feature->scale * (encoded.mean + moved),
                             square(feature->scale) * encoded.variance};
}

// One constant, which only one of the tables has stored as float32.
static bool differ_by_rounding(const Balance *balance) {
    const double rounding = 0x1p-23 * fabs(balance->train.mean);
    return balance_deviation(balance) <= 1e-6 * rounding &&
           balance->train.mean != balance->test.mean &&
           (float)balance->train.mean == (float)balance->test.mean;
}

Status balance_measure(Comm comm, const EncodedPair *pair, const double *fitted,
                       Balance *balances) {
    const int width = pair->train->width;
    SCOPED_ARENA(scratch);
    float *range = ARENA_ARRAY(&scratch, float, 2 * (int64_t)width);
    SideSums sides[SIDE_COUNT];
    TRY(moments_begin(comm, pair->train, pair->train->weights, &scratch, &sides[SIDE_TRAIN]));
    TRY(moments_begin(comm, pair->train, fitted, &scratch, &sides[SIDE_WEIGHTED]));
    TRY(moments_begin(comm, pair->test, pair->test->weights, &scratch, &sides[SIDE_TEST]));
    for (int k = 0; k < 2 * width; k++)
        range[k] = -INFINITY;
    sides[SIDE_TRAIN].range = range;
    add_table(comm, &sides[SIDE_TRAIN], fitted ? 2 : 1);
    add_table(comm, &sides[SIDE_TEST], 1);
    comm_reduce_all(comm, range, 2 * (int64_t)width, MPI_FLOAT, MPI_MAX);
    for (int k = 0; k < width; k++) {
        Balance *balance = &balances[k];
        *balance = (Balance){.train = in_own_units(pair, &sides[SIDE_TRAIN], k),
                             .weighted =
                                 in_own_units(pair, &sides[fitted ? SIDE_WEIGHTED : SIDE_TRAIN], k),
                             .test = in_own_units(pair, &sides[SIDE_TEST], k),
                             .train_min = -range[k],
                             .train_max = range[width + k]};
        balance->test_before = balance->test;
        if (differ_by_rounding(balance))
            balance->weighted.mean = balance->test.mean = balance->test_before.mean =
                balance->train.mean;
    }
    return STATUS_OK;
}

double balance_deviation(const Balance *balance) {
    return sqrt((balance->train.variance + balance->test_before.variance) / 2);
}

double balance_shift(const Balance *balance, bool after_weighting) {
    const double difference = after_weighting ? balance->test.mean - balance->weighted.mean
                                              : balance->test_before.mean - balance->train.mean;
    return difference == 0
               ? 0
               : clip(difference / balance_deviation(balance), -LARGEST_SHIFT, LARGEST_SHIFT);
}
