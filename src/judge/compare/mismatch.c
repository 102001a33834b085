#include "judge/diagnostics.h"

#include "comm/rows.h"
#include "comm/select.h"

#include <math.h>

enum { BLOCK = 256 };

// A sample of one table, on every rank.
typedef struct {
    Points points;
    float *weights; // NULL for equal ones
    double own_share; // Σβ² / (Σβ)² over the whole table: the weight of a row's pair with itself
    double sum, squares; // of the sample's weights
} WeightedPoints;

static Points block_of(Points points, int width, int64_t first, int64_t max) {
    return (Points){points.values + first * width, min_i64(points.count - first, max)};
}

static double weigh(const double *sums, const float *weights, int64_t count) {
    double total = 0;
    for (int64_t i = 0; i < count; i++)
        total += weights ? weights[i] * sums[i] : sums[i];
    return total;
}

// The whole table's mean of k over pairs of its rows. Pairs of a row with itself are known exactly;
// the sample stands in for the others, of which each block is summed once.
static double mean_within(Comm comm, Kernel *kernel, int width, double at_zero,
                          const WeightedPoints *sample) {
    const Points all = sample->points;
    double total = 0;
    for (int64_t first = (int64_t)comm.rank * BLOCK; first < all.count;
         first += (int64_t)comm.size * BLOCK) {
        const Points block = block_of(all, width, first, BLOCK);
        const float *weights = sample->weights ? sample->weights + first : NULL;
        double own[BLOCK] = {0}, earlier[BLOCK] = {0};
        kernel_sums(kernel, block, block, weights, own);
        kernel_sums(kernel, block, (Points){all.values, first}, sample->weights, earlier);
        total += weigh(own, weights, block.count) + 2 * weigh(earlier, weights, block.count);
    }
    const double different = comm_sum(comm, total) - at_zero * sample->squares;
    const double pairs = square(sample->sum) - sample->squares;
    return sample->own_share * at_zero +
           (pairs > 0 ? (1 - sample->own_share) * different / pairs : 0);
}

static WeightedPoints sample_of(Points points, float *weights, double effective_size) {
    WeightedPoints sample = {.points = points, .weights = weights, .own_share = 1 / effective_size};
    for (int64_t i = 0; i < points.count; i++) {
        sample.sum += weights ? weights[i] : 1;
        sample.squares += weights ? square(weights[i]) : 1;
    }
    return sample;
}

// Priority sampling (Duffield, Lund and Thorup), with sizes 1 + β / mean β. A uniform sample would
// miss the few rows that hold most of the weight; this one serves with the weights and without.
// Rows of equal number have the same luck, so two copies of a table give the same sample.
typedef struct {
    const RowMatrix *table;
    const double *weights; // NULL for equal ones
    double mean_weight;
    RandomKey key;
} Priorities;

static float priority_of(Priorities priorities, int64_t i) {
    const uint64_t bits = mix_bits(priorities.key.bits + priorities.table->rows.first + i);
    const double size =
        1 + (priorities.weights ? priorities.weights[i] / priorities.mean_weight : 1);
    return (float)(size * 0x1p53 / (double)((bits >> 11) + 1));
}

// Each row stands for `plain` rows of the table, and for `weighted` of its weight. Those two are
// filled only when the priorities have weights.
typedef struct {
    Points points;
    int64_t *rows; // in order
    float *plain, *weighted;
} Draw;

static Status draw_rows(Comm comm, Priorities priorities, Arena *arena, Draw *draw) {
    const int count = (int)min_i64(MISMATCH_ROWS, priorities.table->rows.total);
    float *values = ARENA_ARRAY(arena, float, ((int64_t)count * priorities.table->width));
    *draw = (Draw){{values, count},
                   ARENA_ARRAY(arena, int64_t, count),
                   ARENA_ARRAY(arena, float, count),
                   ARENA_ARRAY(arena, float, count)};
    const RowRange own = priorities.table->rows;
    SCOPED_ARENA(scratch);
    uint32_t *keys = ARENA_ARRAY(&scratch, uint32_t, own.count);
    bool *chosen = ARENA_ARRAY(&scratch, bool, own.count);
    double *beta = ARENA_ARRAY(&scratch, double, count);
    TRY(comm_agree(comm, arenas_status(arena, &scratch)));
    for (int64_t i = 0; i < own.count; i++)
        keys[i] = key_in_order_of(priority_of(priorities, i));
    select_largest(comm, keys, own.count, count, chosen);
    list_chosen(comm, own, chosen, draw->rows);
    TRY(rows_gather(comm, row_source_of(priorities.table), draw->rows, count, values));
    if (!priorities.weights)
        return STATUS_OK;

    float best_left_out = 0;
    for (int64_t i = 0; i < own.count; i++)
        if (!chosen[i] && keys[i] > key_in_order_of(best_left_out))
            best_left_out = priority_of(priorities, i);
    const double threshold = comm_max(comm, best_left_out);
    TRY(rows_gather(comm, (RowSource){own, sizeof *beta, priorities.weights}, draw->rows, count,
                    beta));
    for (int i = 0; i < count; i++) {
        const double relative = beta[i] / priorities.mean_weight;
        draw->plain[i] = (float)fmax(1, threshold / (1 + relative));
        draw->weighted[i] = (float)(draw->plain[i] * relative);
    }
    return STATUS_OK;
}

// For each drawn training row, k with the drawn test row of the same number, or NaN without one.
static void find_twins(Kernel *kernel, int width, const Draw *train, const Draw *test, RowRange own,
                       double *twins) {
    for (int64_t i = own.first, j = 0; i < own.first + own.count; i++) {
        while (j < test->points.count && test->rows[j] < train->rows[i])
            j++;
        const bool has_twin = j < test->points.count && test->rows[j] == train->rows[i];
        twins[i] = has_twin ? 0 : NAN;
        if (has_twin)
            kernel_sums(kernel, block_of(train->points, width, i, 1),
                        block_of(test->points, width, j, 1), NULL, &twins[i]);
    }
}

// The whole tables' mean of k over pairs of a training and a test row. Twins are drawn together far
// more often than other pairs, and in paired tables they are alike, so they get their true share.
static double mean_between(Comm comm, const WeightedPoints *train, int64_t test_count, RowRange own,
                           const double *across, const double *twins, double twin_share) {
    enum { ALL, TWINS, TWIN_WEIGHT, SUMS };
    double sums[SUMS] = {0};
    for (int64_t i = own.first; i < own.first + own.count; i++) {
        sums[ALL] += train->weights[i] * across[i];
        sums[TWINS] += isnan(twins[i]) ? 0 : train->weights[i] * twins[i];
        sums[TWIN_WEIGHT] += isnan(twins[i]) ? 0 : train->weights[i];
    }
    comm_reduce_all(comm, sums, SUMS, MPI_DOUBLE, MPI_SUM);
    const double others =
        (sums[ALL] - sums[TWINS]) / (train->sum * (double)test_count - sums[TWIN_WEIGHT]);
    return sums[TWIN_WEIGHT] > 0 ? others + twin_share * (sums[TWINS] / sums[TWIN_WEIGHT] - others)
                                 : others;
}

// Of all pairs' weight. NULL weights are equal, and `total` is their sum.
static double share_of_twins(Comm comm, RowRange train, int64_t n_test, const double *weights,
                             double total) {
    double sum = 0;
    for (int64_t i = 0; i < train.count && train.first + i < n_test; i++)
        sum += weights ? weights[i] : 1;
    return comm_sum(comm, sum) / (total * (double)n_test);
}

Status mismatch_measure(Comm comm, const Bandwidths *bandwidths, const RowMatrix *train,
                        const RowMatrix *test, const double *weights, uint64_t seed,
                        Mismatch *mismatch) {
    const int width = train->width;
    const double n_train = (double)train->rows.total;
    SCOPED_ARENA(scratch);
    Kernel *kernel = kernel_create(&scratch, bandwidths, width);
    double *across = ARENA_ARRAY(&scratch, double, MISMATCH_ROWS);
    double *twins = ARENA_ARRAY(&scratch, double, MISMATCH_ROWS);
    const RandomKey key = random_key(seed, "mismatch");
    const WeightSummary summary = weights_summarise(comm, train->rows, weights, INFINITY);
    const double mean = summary.mean > 0 ? summary.mean : 1;
    Draw x, y;
    TRY(draw_rows(comm, (Priorities){train, weights, mean, key}, &scratch, &x));
    TRY(draw_rows(comm, (Priorities){test, .key = key}, &scratch, &y));

    const WeightedPoints sides[] = {sample_of(x.points, x.plain, n_train),
                                    sample_of(x.points, x.weighted, summary.effective_size)};
    const WeightedPoints target = sample_of(y.points, NULL, (double)test->rows.total);
    const double twin_shares[] = {
        share_of_twins(comm, train->rows, test->rows.total, NULL, n_train),
        share_of_twins(comm, train->rows, test->rows.total, weights, mean * n_train)};
    const RowRange own = range_of_rank(comm, x.points.count);
    kernel_sums(kernel, block_of(x.points, width, own.first, own.count), y.points, NULL,
                across + own.first);
    find_twins(kernel, width, &x, &y, own, twins);
    const double at_zero = bandwidths->count;
    const double within_test = mean_within(comm, kernel, width, at_zero, &target);
    double values[2];
    for (int i = 0; i < 2; i++)
        values[i] =
            mean_within(comm, kernel, width, at_zero, &sides[i]) + within_test -
            2 * mean_between(comm, &sides[i], y.points.count, own, across, twins, twin_shares[i]);
    *mismatch = (Mismatch){clip(values[0], 0, INFINITY), clip(values[1], 0, INFINITY),
                           (int)x.points.count, (int)y.points.count};
    return STATUS_OK;
}
