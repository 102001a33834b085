#include "report/distributions.h"

#include "stats/fixed_sum.h"

#include <math.h>

static void share_out(Comm comm, int64_t *counts, int bins, double *shares) {
    comm_reduce_all(comm, counts, bins, MPI_INT64_T, MPI_SUM);
    double total = 0;
    for (int bin = 0; bin < bins; bin++)
        total += (double)counts[bin];
    for (int bin = 0; bin < bins; bin++)
        shares[bin] = (double)counts[bin] / fmax(total, 1);
}

static int64_t weight_of(WeightedRows table, int64_t row, double scale) {
    return table.weights ? fixed_steps(table.weights[row], scale) : 1;
}

// A histogram of a large table needs only some rows. One below this weight counts as much, but only
// by a chance in proportion to its own. A share's standard error is then under 0.3 points.
static int64_t least_counted(Comm comm, WeightedRows table, double scale) {
    enum { COUNTED_ROWS = 1 << 15 };
    if (table.rows->rows.total < 4 * COUNTED_ROWS)
        return 0;
    int64_t total = 0;
    for (int64_t i = 0; i < table.rows->rows.count; i++)
        total += weight_of(table, i, scale);
    return comm_sum_i64(comm, total) / COUNTED_ROWS;
}

// Multiples of the golden ratio are spread evenly over sorted and over periodic rows.
static bool is_drawn(int64_t row, int64_t weight, int64_t least) {
    const uint64_t turn = (uint64_t)row * 0x9e3779b97f4a7c15;
    return (double)(int64_t)(turn >> 11) * 0x1p-53 * (double)least < (double)weight;
}

static void count_series(Comm comm, WeightedRows table, Series series, Distributions *all) {
    enum { BLOCK_ROWS = 512 };
    const RowMatrix *rows = table.rows;
    const double scale =
        fixed_scale(comm_largest(comm, table.weights, rows->rows.count), (double)rows->rows.total);
    const int64_t least = least_counted(comm, table, scale);
    int64_t counts[MAX_SHOWN_COLUMNS][BIN_SLOTS] = {0};
    for (int64_t first = 0; first < rows->rows.count; first += BLOCK_ROWS) {
        const int count = (int)min_i64(BLOCK_ROWS, rows->rows.count - first);
        const float *block = matrix_rows(rows, first, count);
        int drawn[BLOCK_ROWS] = {0}, drawn_count = 0;
        for (int i = 0; i < count; i++) {
            drawn[drawn_count] = i;
            drawn_count +=
                is_drawn(rows->rows.first + first + i, weight_of(table, first + i, scale), least);
        }
        for (int k = 0; k < drawn_count; k++)
            __builtin_prefetch(block + (int64_t)drawn[k] * rows->width);
        for (int k = 0; k < drawn_count; k++) {
            const int64_t weight = max_i64(weight_of(table, first + drawn[k], scale), least);
            const float *row = block + (int64_t)drawn[k] * rows->width;
            for (int c = 0; c < all->count; c++)
                counts[c][bins_find(&all->of[c].bins, row)] += weight;
        }
    }
    for (int c = 0; c < all->count; c++)
        share_out(comm, counts[c], BIN_SLOTS, all->of[c].shares[series]);
}

Status distributions_of(Comm comm, const EncodedPair *pair, ShownColumns shown,
                        WeightedRows corrected, Distributions *distributions) {
    *distributions = (Distributions){.count = shown.count};
    for (int c = 0; c < shown.count; c++)
        TRY(bins_choose(comm, pair, shown.sources[c], MAX_BINS, &distributions->of[c].bins));
    count_series(comm, (WeightedRows){pair->train, pair->train->weights}, SERIES_TRAIN,
                 distributions);
    count_series(comm, (WeightedRows){pair->test, pair->test->weights}, SERIES_TEST, distributions);
    if (corrected.rows)
        count_series(comm, corrected, SERIES_CORRECTED, distributions);
    return STATUS_OK;
}

Status distributions_count(Comm comm, const EncodedPair *pair, const ColumnShifts *columns,
                           WeightedRows corrected, Distributions *distributions) {
    // Rank 0's list is the one on the page.
    ShownColumns shown = {.count = (int)min_i64(columns->count, MAX_SHOWN_COLUMNS)};
    for (int c = 0; c < shown.count; c++)
        shown.sources[c] = (int)(columns->of[c].source - pair->encoder->sources);
    comm_broadcast(comm, &shown, sizeof shown, 0);
    TRY(distributions_of(comm, pair, shown, corrected, distributions));
    distributions->columns = columns;
    return STATUS_OK;
}

WeightHistogram weights_count(Comm comm, const double *weights, int64_t count) {
    const double largest = comm_largest(comm, weights, count);
    double min = INFINITY;
    for (int64_t i = 0; i < count; i++)
        min = weights[i] < min ? weights[i] : min;
    WeightHistogram histogram = {.axis = {.kind = AXIS_LOG,
                                          .low = clip(comm_min(comm, min), 0.01, 0.5),
                                          .high = round_step(AXIS_NUMBER, fmax(largest, 2))}};
    const double steps = fixed_scale(largest, (double)comm_sum_i64(comm, count));
    int64_t rows[WEIGHT_BINS] = {0}, sums[WEIGHT_BINS] = {0};
    const double low = histogram.axis.low, scale = WEIGHT_BINS / log(histogram.axis.high / low);
    for (int64_t i = 0; i < count; i++) {
        const double place = weights[i] > low ? scale * logf((float)(weights[i] / low)) : 0;
        const int64_t bin = place < WEIGHT_BINS ? (int64_t)place : WEIGHT_BINS - 1;
        rows[bin]++;
        sums[bin] += fixed_steps(weights[i], steps);
    }
    share_out(comm, rows, WEIGHT_BINS, histogram.of_rows);
    share_out(comm, sums, WEIGHT_BINS, histogram.of_weight);
    return histogram;
}
