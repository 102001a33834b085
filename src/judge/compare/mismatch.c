#include "judge/compare/mismatch.h"

#include "stats/moments.h"

enum { BLOCK = 256 };

// A sample of one table under one weighting, on every rank.
typedef struct {
    Points points;
    const float *weights;
    double sum, squares; // of those
    double own_share; // Σw² / (Σw)² over the whole table: the weight of rows' pairs with themselves
    double twin_share; // of all pairs of a training and a test row, those of equal number
} WeightedPoints;

static Points block_of(Points points, int width, int64_t first, int64_t max) {
    return (Points){points.values + first * width, min_i64(points.count - first, max)};
}

// The whole table's mean of k over pairs of its rows. Pairs of a row with itself are known exactly;
// the sample stands in for the others, of which each block is summed once.
static double mean_within(Comm comm, Kernel *kernel, int width, double at_zero,
                          const WeightedPoints *side) {
    const Points all = side->points;
    double total = 0;
    for (int64_t first = (int64_t)comm.rank * BLOCK; first < all.count;
         first += (int64_t)comm.size * BLOCK) {
        const Points block = block_of(all, width, first, BLOCK);
        double own[BLOCK] = {0}, earlier[BLOCK] = {0};
        kernel_sums(kernel, block, block, side->weights + first, own);
        kernel_sums(kernel, block, (Points){all.values, first}, side->weights, earlier);
        for (int64_t i = 0; i < block.count; i++)
            total += side->weights[first + i] * (own[i] + 2 * earlier[i]);
    }
    const double different = comm_sum(comm, total) - at_zero * side->squares;
    const double pairs = square(side->sum) - side->squares;
    return side->own_share * at_zero + (pairs > 0 ? (1 - side->own_share) * different / pairs : 0);
}

// `sampled` are the sample's weights, and `all` those of this rank's rows, or NULL for equal ones.
static WeightedPoints weigh_points(Comm comm, RowRange rows, const PrioritySample *sample,
                                   const float *values, const float *sampled, const double *all,
                                   int64_t n_test) {
    WeightedPoints side = {.points = {values, sample->count}, .weights = sampled};
    for (int i = 0; i < sample->count; i++) {
        side.sum += sampled[i];
        side.squares += square(sampled[i]);
    }
    const double unit = weights_unit(comm, all, rows.count);
    enum { SUM, SQUARES, WITH_TWINS, TOTALS };
    double totals[TOTALS] = {0};
    for (int64_t i = 0; i < rows.count; i++) {
        const double weight = all ? all[i] * unit : 1;
        totals[SUM] += weight;
        totals[SQUARES] += square(weight);
        totals[WITH_TWINS] += rows.first + i < n_test ? weight : 0;
    }
    comm_reduce_all(comm, totals, TOTALS, MPI_DOUBLE, MPI_SUM);
    side.own_share = 1 / effective_size(totals[SUM], totals[SQUARES]);
    side.twin_share = totals[WITH_TWINS] / (totals[SUM] * (double)n_test);
    return side;
}

// For one sampled training row: k summed over the sampled test rows by their weights, and the part
// of that sum and of those weights that is its twin's, the test row of the same number.
typedef struct {
    double *all, *twin, *twin_weight;
    RowRange own;
} SumsAcross;

static void sum_across(Kernel *kernel, int width, const PairSample *sample, Points x, Points y,
                       SumsAcross sums) {
    const PrioritySample *train = &sample->train, *test = &sample->test;
    const RowRange own = sums.own;
    kernel_sums(kernel, block_of(x, width, own.first, own.count), y, test->plain,
                sums.all + own.first);
    // Whole tables need no correction.
    if (train->is_whole && test->is_whole)
        return;
    for (int64_t i = own.first, j = 0; i < own.first + own.count; i++) {
        while (j < test->count && test->rows[j] < train->rows[i])
            j++;
        if (j == test->count || test->rows[j] != train->rows[i])
            continue;
        sums.twin_weight[i] = test->plain[j];
        kernel_sums(kernel, block_of(x, width, i, 1), block_of(y, width, j, 1), test->plain + j,
                    &sums.twin[i]);
    }
}

// The whole tables' mean of k over pairs of a training and a test row. Twins are drawn together far
// more often than other pairs, and in paired tables they are alike, so they get their true share.
static double mean_between(Comm comm, const WeightedPoints *train, const WeightedPoints *test,
                           SumsAcross across) {
    enum { ALL, TWINS, TWIN_WEIGHT, SUMS };
    double sums[SUMS] = {0};
    for (int64_t i = across.own.first; i < across.own.first + across.own.count; i++) {
        sums[ALL] += train->weights[i] * across.all[i];
        sums[TWINS] += train->weights[i] * across.twin[i];
        sums[TWIN_WEIGHT] += train->weights[i] * across.twin_weight[i];
    }
    comm_reduce_all(comm, sums, SUMS, MPI_DOUBLE, MPI_SUM);
    const double others = (sums[ALL] - sums[TWINS]) / (train->sum * test->sum - sums[TWIN_WEIGHT]);
    return sums[TWIN_WEIGHT] > 0
               ? others + train->twin_share * (sums[TWINS] / sums[TWIN_WEIGHT] - others)
               : others;
}

Status mismatch_measure(Comm comm, const EncodedPair *pair, const Bandwidths *bandwidths,
                        const PairSample *sample, const double *fitted, int rows,
                        Mismatch *mismatch) {
    const RowMatrix *train = pair->train, *test = pair->test;
    const int width = train->width;
    const int64_t n_test = test->rows.total;
    SCOPED_ARENA(scratch);
    Kernel *kernel = kernel_create(&scratch, bandwidths, width);
    SumsAcross across = {.all = ARENA_ARRAY(&scratch, double, rows),
                         .twin = ARENA_ARRAY(&scratch, double, rows),
                         .twin_weight = ARENA_ARRAY(&scratch, double, rows)};
    PairSample drawn;
    float *x, *y;
    TRY(pair_narrow(comm, sample, rows, &scratch, &drawn));
    TRY(priority_gather(comm, &drawn.train, train, &scratch, &x));
    TRY(priority_gather(comm, &drawn.test, test, &scratch, &y));

    const WeightedPoints sides[] = {
        weigh_points(comm, train->rows, &drawn.train, x, drawn.train.plain, train->weights, n_test),
        weigh_points(comm, train->rows, &drawn.train, x, drawn.train.weighted, fitted, n_test)};
    const WeightedPoints target =
        weigh_points(comm, test->rows, &drawn.test, y, drawn.test.plain, test->weights, n_test);
    across.own = range_of_rank(comm, drawn.train.count);
    sum_across(kernel, width, &drawn, sides[0].points, target.points, across);
    const double at_zero = bandwidths->count;
    const double within_test = mean_within(comm, kernel, width, at_zero, &target);
    double values[LENGTH_OF(sides)];
    for (int i = 0; i < LENGTH_OF(sides); i++)
        values[i] = mean_within(comm, kernel, width, at_zero, &sides[i]) + within_test -
                    2 * mean_between(comm, &sides[i], &target, across);
    const double of_test = 1 / drawn.test.effective_plain;
    *mismatch =
        (Mismatch){.before = clip(values[0], 0, INFINITY),
                   .after = clip(values[1], 0, INFINITY),
                   .chance_before = 2 * at_zero * (1 / drawn.train.effective_plain + of_test),
                   .chance_after = 2 * at_zero * (1 / drawn.train.effective_weighted + of_test),
                   .train_rows = drawn.train.count,
                   .test_rows = drawn.test.count,
                   .is_estimate = !drawn.train.is_whole || !drawn.test.is_whole};
    return STATUS_OK;
}
