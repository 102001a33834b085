#include "kmm/diagnostics.h"

#include "comm/rows.h"

#include <math.h>
#include <stdlib.h>

enum { SAMPLE_ROWS = 512 };

static Status find_worst_range(Comm comm, const RowMatrix *train, const RowMatrix *test,
                               Support *support) {
    const int64_t width = train->width;
    SCOPED_ARENA(scratch);
    float *low = ARENA_ARRAY(&scratch, float, width), *high = ARENA_ARRAY(&scratch, float, width);
    int64_t *outside = ARENA_ARRAY(&scratch, int64_t, width);
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (int64_t j = 0; j < width; j++) {
        low[j] = INFINITY;
        high[j] = -INFINITY;
    }
    for (int64_t i = 0; i < train->rows.count; i++) {
        const float *row = train->values + i * width;
        for (int64_t j = 0; j < width; j++) {
            low[j] = row[j] < low[j] ? row[j] : low[j];
            high[j] = row[j] > high[j] ? row[j] : high[j];
        }
    }
    comm_reduce_all(comm, low, width, MPI_FLOAT, MPI_MIN);
    comm_reduce_all(comm, high, width, MPI_FLOAT, MPI_MAX);
    for (int64_t i = 0; i < test->rows.count; i++) {
        const float *row = test->values + i * width;
        for (int64_t j = 0; j < width; j++)
            outside[j] += (row[j] < low[j]) | (row[j] > high[j]);
    }
    comm_reduce_all(comm, outside, width, MPI_INT64_T, MPI_SUM);
    for (int j = 0; j < width; j++)
        if (outside[j] > outside[support->feature])
            support->feature = j;
    support->share_outside = (double)outside[support->feature] / (double)test->rows.total;
    return STATUS_OK;
}

// ‖x − y‖² / (2σ²) from each row of x to the nearest other row of y.
static void nearest_distances(Kernel *kernel, Points x, Points y, float *matrix,
                              double *distances) {
    kernel_matrix(kernel, x, y, matrix, y.count);
    for (int64_t i = 0; i < x.count; i++) {
        float closest = 0;
        for (int64_t j = 0; j < y.count; j++)
            if (matrix[i * y.count + j] > closest && (x.values != y.values || i != j))
                closest = matrix[i * y.count + j];
        distances[i] = -log((double)closest);
    }
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// A test row is remote when it is further from the training rows than 99% of those are from each
// other, and twice as far as from the other test rows. Without a shift, that is under 1% of them.
static double share_remote(Kernel *kernel, Points train, Points test, float *matrix) {
    double among_train[SAMPLE_ROWS], among_test[SAMPLE_ROWS], to_train[SAMPLE_ROWS];
    nearest_distances(kernel, train, train, matrix, among_train);
    nearest_distances(kernel, test, test, matrix, among_test);
    nearest_distances(kernel, test, train, matrix, to_train);
    qsort(among_train, train.count, sizeof(double), by_value);
    const double unusual = fmax(among_train[train.count * 99 / 100], 1e-4);
    int remote = 0;
    for (int i = 0; i < test.count; i++)
        remote += to_train[i] > unusual && to_train[i] > 4 * among_test[i];
    return remote / (double)test.count;
}

Status support_measure(Comm comm, const Bandwidths *bandwidths, const RowMatrix *train,
                       const RowMatrix *test, uint64_t seed, Support *support) {
    *support = (Support){0};
    TRY(find_worst_range(comm, train, test, support));
    const int count = (int)min_i64(SAMPLE_ROWS, min_i64(train->rows.total, test->rows.total));
    Bandwidths widest = {1};
    for (int i = 0; i < bandwidths->count; i++)
        widest.sigma[0] = fmax(widest.sigma[0], bandwidths->sigma[i]);
    SCOPED_ARENA(scratch);
    Kernel *kernel = kernel_create(&scratch, &widest, train->width);
    float *x = ARENA_ARRAY(&scratch, float, (int64_t)count * train->width);
    float *y = ARENA_ARRAY(&scratch, float, (int64_t)count * train->width);
    float *matrix = ARENA_ARRAY(&scratch, float, count *count);
    TRY(comm_agree(comm, arena_status(&scratch)));
    const RandomKey key = random_key(seed, "support");
    TRY(rows_gather_sample(comm, row_source_of(train), key, count, x));
    TRY(rows_gather_sample(comm, row_source_of(test), key, count, y));
    support->share_remote = share_remote(kernel, (Points){x, count}, (Points){y, count}, matrix);
    return STATUS_OK;
}
