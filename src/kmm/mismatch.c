#include "kmm/diagnostics.h"

#include "comm/rows.h"

#include <math.h>

enum { BLOCK = 256 };

// A sample of one table, on every rank.
typedef struct {
    Points points;
    float *weights; // NULL for equal ones
    double own_share; // Σβ² / (Σβ)² over the whole table: the weight of a row's pair with itself
    double sum, squares; // of the sample's weights
} Sample;

static Points block_of(Points points, int width, int64_t first, int64_t most) {
    return (Points){points.values + first * width, min_i64(points.count - first, most)};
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
                          const Sample *sample) {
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

static Sample equal_weights(const float *values, int count, int64_t total) {
    return (Sample){{values, count}, NULL, 1 / (double)total, count, count};
}

Status mismatch_measure(Comm comm, const Bandwidths *bandwidths, const RowMatrix *train,
                        const RowMatrix *test, const double *weights, uint64_t seed,
                        Mismatch *mismatch) {
    const int n = (int)min_i64(MISMATCH_ROWS, train->rows.total);
    const int m = (int)min_i64(MISMATCH_ROWS, test->rows.total), width = train->width;
    SCOPED_ARENA(scratch);
    Kernel *kernel = kernel_create(&scratch, bandwidths, width);
    float *x = ARENA_ARRAY(&scratch, float, (int64_t)n *width);
    float *y = ARENA_ARRAY(&scratch, float, (int64_t)m *width);
    double *beta = ARENA_ARRAY(&scratch, double, n), *across = ARENA_ARRAY(&scratch, double, n);
    Sample weighted = {{x, n}, ARENA_ARRAY(&scratch, float, n)};
    TRY(comm_agree(comm, arena_status(&scratch)));
    const RandomKey key = random_key(seed, "mismatch");
    TRY(rows_gather_sample(comm, row_source_of(train), key, n, x));
    TRY(rows_gather_sample(comm, row_source_of(test), key, m, y));
    TRY(rows_gather_sample(comm, (RowSource){train->rows, sizeof(double), weights}, key, n, beta));
    weighted.own_share = 1 / weights_summarise(comm, train->rows, weights, INFINITY).effective_size;
    for (int i = 0; i < n; i++) {
        weighted.weights[i] = (float)beta[i];
        weighted.sum += weighted.weights[i];
        weighted.squares += square(weighted.weights[i]);
    }

    const Sample plain = equal_weights(x, n, train->rows.total);
    const Sample target = equal_weights(y, m, test->rows.total);
    const Share own = share_of_rank(comm, n);
    kernel_sums(kernel, block_of(plain.points, width, own.first, own.count), target.points, NULL,
                across + own.first);
    const double at_zero = bandwidths->count;
    const double within_test = mean_within(comm, kernel, width, at_zero, &target);
    double values[2];
    for (int i = 0; i < 2; i++) {
        const Sample *side = i == 0 ? &plain : &weighted;
        const double between = comm_sum(comm, weigh(across, side->weights, n)) / (side->sum * m);
        values[i] = mean_within(comm, kernel, width, at_zero, side) + within_test - 2 * between;
    }
    *mismatch = (Mismatch){clip(values[0], 0, INFINITY), clip(values[1], 0, INFINITY), n, m};
    return STATUS_OK;
}
