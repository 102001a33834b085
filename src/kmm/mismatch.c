#include "kmm/diagnostics.h"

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

static Sample sample_of(Points points, float *weights, double effective_size) {
    Sample sample = {points, weights, 1 / effective_size};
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
} Lottery;

static float priority_of(Lottery lottery, int64_t i) {
    const uint64_t bits = mix_bits(lottery.key.bits + lottery.table->rows.first + i);
    const double size = 1 + (lottery.weights ? lottery.weights[i] / lottery.mean_weight : 1);
    return (float)(size * 0x1p53 / (double)((bits >> 11) + 1));
}

// Each of the `count` rows stands for `plain` rows of the table, and for `weighted` of its weight.
// Those two are filled only when there are weights.
static Status draw_sample(Comm comm, Lottery lottery, int count, float *values, float *plain,
                          float *weighted) {
    const Share own = lottery.table->rows;
    SCOPED_ARENA(scratch);
    uint32_t *keys = ARENA_ARRAY(&scratch, uint32_t, own.count);
    bool *chosen = ARENA_ARRAY(&scratch, bool, own.count);
    int64_t *rows = ARENA_ARRAY(&scratch, int64_t, count);
    double *beta = ARENA_ARRAY(&scratch, double, count);
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (int64_t i = 0; i < own.count; i++)
        keys[i] = key_in_order_of(priority_of(lottery, i));
    select_largest(comm, keys, own.count, count, chosen);
    list_chosen(comm, own, chosen, rows);
    TRY(rows_gather(comm, row_source_of(lottery.table), rows, count, values));
    if (!lottery.weights)
        return STATUS_OK;

    float best_left_out = 0;
    for (int64_t i = 0; i < own.count; i++)
        if (!chosen[i] && keys[i] > key_in_order_of(best_left_out))
            best_left_out = priority_of(lottery, i);
    const double threshold = comm_max(comm, best_left_out);
    TRY(rows_gather(comm, (RowSource){own, sizeof *beta, lottery.weights}, rows, count, beta));
    for (int i = 0; i < count; i++) {
        const double relative = beta[i] / lottery.mean_weight;
        plain[i] = (float)fmax(1, threshold / (1 + relative));
        weighted[i] = (float)(plain[i] * relative);
    }
    return STATUS_OK;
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
    float *shares[] = {ARENA_ARRAY(&scratch, float, n), ARENA_ARRAY(&scratch, float, n)};
    double *across = ARENA_ARRAY(&scratch, double, n);
    TRY(comm_agree(comm, arena_status(&scratch)));
    const RandomKey key = random_key(seed, "mismatch");
    const WeightSummary summary = weights_summarise(comm, train->rows, weights, INFINITY);
    const Lottery by_weight = {train, weights, summary.mean > 0 ? summary.mean : 1, key};
    TRY(draw_sample(comm, by_weight, n, x, shares[0], shares[1]));
    TRY(draw_sample(comm, (Lottery){test, .key = key}, m, y, NULL, NULL));

    const Sample plain = sample_of((Points){x, n}, shares[0], (double)train->rows.total);
    const Sample weighted = sample_of((Points){x, n}, shares[1], summary.effective_size);
    const Sample target = sample_of((Points){y, m}, NULL, (double)test->rows.total);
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
