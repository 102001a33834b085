#include "mmd/bandwidth.h"

#include "base/order.h"
#include "stats/sample.h"

#include <math.h>

// 130,816 pairs fix the median to a few per cent, and the weights are not sensitive to that.
enum { SUBSAMPLE_ROWS = 512 };

// The squared distances between rows that differ. `columns` is [width][count], and `distances`
// starts as zeros.
static int nonzero_distances(const double *columns, int count, int width, int numbers,
                             double *distances) {
    enum { CACHED_COLUMNS = 64 };
    for (int64_t first = 0; first < numbers; first += CACHED_COLUMNS) {
        const double *end = columns + min_i64(first + CACHED_COLUMNS, numbers) * count;
        for (int i = 1; i < count; i++) {
            double *restrict to_earlier = distances + i * (i - 1) / 2;
            for (const double *column = columns + first * count; column < end; column += count)
                for (int j = 0; j < i; j++)
                    to_earlier[j] += square(column[i] - column[j]);
        }
    }
    for (int i = 1; i < count; i++)
        for (int64_t k = numbers; k < width; k++)
            for (int j = 0; j < i; j++)
                distances[i * (i - 1) / 2 + j] +=
                    columns[k * count + i] != columns[k * count + j] ? 2 : 0;
    int found = 0;
    for (int pair = 0; pair < count * (count - 1) / 2; pair++)
        if (distances[pair] > 0)
            distances[found++] = distances[pair];
    return found;
}

static void warn_if_degenerate(const Job *job, const Bandwidths *bandwidths,
                               const double *distances, int count, double median_sigma) {
    double widest = 0, narrowest = INFINITY, mean_kernel = 0;
    for (int i = 0; i < bandwidths->count; i++) {
        widest = fmax(widest, bandwidths->sigma[i]);
        narrowest = fmin(narrowest, bandwidths->sigma[i]);
    }
    for (int i = 0; i < count; i++)
        mean_kernel += exp(-distances[i] / (2 * square(widest))) / count;
    if (mean_kernel < 1e-4)
        job_warn(job,
                 "--sigma %g is so small that the kernel matrix is nearly the identity: no row "
                 "resembles another, so the result says little. The median rule gives %.3g",
                 widest, median_sigma);
    else if (narrowest > 30 * median_sigma)
        job_warn(job,
                 "--sigma %g is so large that the kernel matrix is nearly all ones: every row "
                 "looks the same, so the result says little. The median rule gives %.3g",
                 narrowest, median_sigma);
}

static Status choose(const Job *job, double *distances, int count, Bandwidths *bandwidths) {
    // With all rows alike, any bandwidth serves.
    const double sigma = count > 0 ? sqrt(select_value(distances, count, count / 2) / 2) : 1;
    if (bandwidths->count > 0 && count > 0)
        warn_if_degenerate(job, bandwidths, distances, count, sigma);
    if (bandwidths->count > 0)
        return STATUS_OK;
    if (!(sigma >= MIN_SIGMA && sigma <= MAX_SIGMA))
        return REFUSE("rows are typically %.3g apart, which float32 kernels cannot resolve; use "
                      "--scale standard",
                      sigma * M_SQRT2);
    bandwidths->sigma[bandwidths->count++] = sigma;
    return STATUS_OK;
}

double bandwidth_bytes(double rows, int width) {
    return (sizeof(float) + sizeof(double)) * fmin(SUBSAMPLE_ROWS, rows) * width;
}

Status bandwidth_settle(Job *job, const RowMatrix *train, const RowMatrix *test, uint64_t seed,
                        Bandwidths *bandwidths, float *centre) {
    const int count =
        (int)min_i64(SUBSAMPLE_ROWS, represented_rows(train) + represented_rows(test));
    const int64_t width = train->width;
    SCOPED_ARENA(scratch);
    float *rows = ARENA_ARRAY(&scratch, float, (count * width));
    double *columns = ARENA_ARRAY(&scratch, double, (count * width));
    double *distances = ARENA_ARRAY(&scratch, double, (count * count / 2));
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    TRY(pooled_sample(job->comm, train, test, random_key(seed, "bandwidth"), count, rows));
    for (int i = 0; i < count; i++)
        for (int64_t column = 0; column < width; column++)
            columns[column * count + i] = rows[i * width + column];

    const int numbers = train->width - train->coded_count;
    const int pairs = nonzero_distances(columns, count, train->width, numbers, distances);
    for (int64_t column = 0; column < numbers && centre; column++)
        centre[column] = (float)select_value(columns + column * count, count, count / 2);
    bandwidths->coded_count = train->coded_count;
    return choose(job, distances, pairs, bandwidths);
}
