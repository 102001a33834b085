#include "kmm/raking/moments.h"

Status feature_moments(Comm comm, const RowMatrix *matrix, const double *weights,
                       FeatureMoments *moments) {
    const int64_t width = matrix->width;
    SCOPED_ARENA(scratch);
    double *totals = ARENA_ARRAY(&scratch, double, 5 * width);
    TRY(comm_agree(comm, arena_status(&scratch)));
    double *firsts = totals + width, *seconds = firsts + width;
    double *highs = seconds + width, *minus_lows = highs + width;
    for (int64_t k = 0; k < 2 * width; k++)
        highs[k] = -INFINITY;
    for (int64_t i = 0; i < matrix->rows.count; i++) {
        const double weight = weights ? weights[i] : 1;
        const float *row = matrix_rows(matrix, i, 1);
        for (int64_t k = 0; k < width && weight > 0; k++) {
            const double x = row[k];
            if (isnan(x))
                continue;
            totals[k] += weight;
            firsts[k] += weight * x;
            seconds[k] += weight * x * x;
            highs[k] = x > highs[k] ? x : highs[k];
            minus_lows[k] = -x > minus_lows[k] ? -x : minus_lows[k];
        }
    }
    comm_reduce_all(comm, totals, 3 * width, MPI_DOUBLE, MPI_SUM);
    comm_reduce_all(comm, highs, 2 * width, MPI_DOUBLE, MPI_MAX);
    for (int64_t k = 0; k < width; k++) {
        const bool varies = -minus_lows[k] < highs[k];
        const double mean = highs[k] == -minus_lows[k] ? highs[k] : firsts[k] / totals[k];
        moments[k] = (FeatureMoments){
            .mean = mean,
            .deviation = varies ? sqrt(fmax(seconds[k] / totals[k] - square(mean), 0)) : 0,
            .min = -minus_lows[k],
            .max = highs[k]};
    }
    return STATUS_OK;
}
