#include "judge/compare/balance.h"

#include "comm/rows.h"

#include <math.h>

// sums = [Σw·x per feature, Σw·x² per feature, Σw], with x measured from `origin`.
static void add_rows(const RowMatrix *matrix, const float *origin, const double *weights,
                     double weight_unit, double *sums) {
    const int width = matrix->width;
    double *firsts = sums, *seconds = sums + width;
    for (int64_t i = 0; i < matrix->rows.count; i++) {
        const float *row = matrix->values + i * width;
        const double weight = weights ? weights[i] / weight_unit : 1;
#pragma omp simd
        for (int k = 0; k < width; k++) {
            const double x = (double)row[k] - origin[k];
            firsts[k] += weight * x;
            seconds[k] += weight * x * x;
        }
        sums[2 * width] += weight;
    }
}

static Status measure(Comm comm, const RowMatrix *matrix, const double *weights,
                      MeanAndVariance *moments) {
    SCOPED_ARENA(scratch);
    const int width = matrix->width;
    float *origin = ARENA_ARRAY(&scratch, float, width);
    double *sums = ARENA_ARRAY(&scratch, double, 2 * width + 1);
    TRY(comm_agree(comm, arena_status(&scratch)));
    // Measured from one of its own values, a constant feature has a variance of exactly 0.
    TRY(rows_gather_range(comm, row_source_of(matrix), 0, 1, origin));
    add_rows(matrix, origin, weights, comm_largest(comm, weights, matrix->rows.count), sums);
    comm_reduce_all(comm, sums, 2 * width + 1, MPI_DOUBLE, MPI_SUM);
    for (int k = 0; k < width; k++) {
        const double mean = sums[k] / sums[2 * width];
        const double variance = sums[width + k] / sums[2 * width] - square(mean);
        moments[k] = (MeanAndVariance){origin[k] + mean, fmax(variance, 0)};
    }
    return STATUS_OK;
}

Status balance_measure(Comm comm, const RowMatrix *train, const RowMatrix *test,
                       const double *weights, Balance *balances) {
    SCOPED_ARENA(scratch);
    MeanAndVariance *of_train = ARENA_ARRAY(&scratch, MeanAndVariance, train->width);
    MeanAndVariance *of_test = ARENA_ARRAY(&scratch, MeanAndVariance, train->width);
    MeanAndVariance *weighted =
        weights ? ARENA_ARRAY(&scratch, MeanAndVariance, train->width) : of_train;
    TRY(comm_agree(comm, arena_status(&scratch)));
    TRY(measure(comm, train, NULL, of_train));
    TRY(measure(comm, test, NULL, of_test));
    if (weights)
        TRY(measure(comm, train, weights, weighted));
    for (int k = 0; k < train->width; k++)
        balances[k] = (Balance){of_train[k], weighted[k], of_test[k]};
    return STATUS_OK;
}

double balance_shift(const Balance *balance, double mean) {
    const double difference = balance->test.mean - mean;
    const double deviation = sqrt((balance->train.variance + balance->test.variance) / 2);
    return difference == 0 ? 0 : clip(difference / deviation, -LARGEST_SHIFT, LARGEST_SHIFT);
}
