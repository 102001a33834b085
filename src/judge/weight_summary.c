#include "judge/diagnostics.h"

#include <math.h>

WeightSummary weights_summarise(Comm comm, RowRange rows, const double *weights, double bound) {
    enum { SUM, SQUARES, AT_ZERO, AT_BOUND, TOTALS };
    double totals[TOTALS] = {0}, min = INFINITY, max = 0;
    for (int64_t i = 0; i < rows.count; i++) {
        const double weight = weights[i];
        totals[SUM] += weight;
        totals[SQUARES] += square(weight);
        totals[AT_ZERO] += weight <= 1e-6;
        totals[AT_BOUND] += weight >= bound * (1 - 1e-6);
        min = weight < min ? weight : min;
        max = weight > max ? weight : max;
    }
    comm_reduce_all(comm, totals, TOTALS, MPI_DOUBLE, MPI_SUM);
    const double n = (double)rows.total;
    return (WeightSummary){
        .min = comm_min(comm, min),
        .max = comm_max(comm, max),
        .mean = totals[SUM] / n,
        .effective_size = totals[SQUARES] > 0 ? square(totals[SUM]) / totals[SQUARES] : 0,
        .share_at_zero = totals[AT_ZERO] / n,
        .share_at_bound = totals[AT_BOUND] / n,
    };
}
