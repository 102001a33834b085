#include "kmm/methods.h"

#include <math.h>

// Exact, so that the factor is the same on any number of ranks.
static double sum_below_bound(Comm comm, RowRange rows, const double *weights, double factor,
                              double bound, int64_t *at_bound) {
    ExactSum sum = {0};
    int64_t count = 0;
    for (int64_t i = 0; i < rows.count; i++) {
        if (factor * weights[i] >= bound)
            count++;
        else
            exact_sum_add(&sum, weights[i]);
    }
    comm_sum_exact(comm, &sum, 1);
    *at_bound = comm_sum_i64(comm, count);
    return exact_sum_value(&sum);
}

void scale_into_band(Comm comm, const KmmPlan *plan, RowRange rows, double *weights) {
    const KmmLimits limits = kmm_limits(plan, rows.total);
    const double bound = plan->bound;
    int64_t at_bound = 0, counted = 0;
    const double sum = sum_below_bound(comm, rows, weights, 1, INFINITY, &at_bound);
    const double target = clip(sum, limits.min_sum, limits.max_sum);
    // Each round clips more rows, and the factor only grows.
    double factor = sum > 0 ? target / sum : 1, rest;
    do {
        counted = at_bound;
        rest = sum_below_bound(comm, rows, weights, factor, bound, &at_bound);
        if (rest > 0 && at_bound > counted)
            factor = fmax(factor, (target - bound * (double)at_bound) / rest);
    } while (rest > 0 && at_bound > counted);
    // When every row is at 0 or at the bound, no factor helps: the zeros share what is lacking.
    const double lacking = rest > 0 ? 0 : fmax(0, target - bound * (double)at_bound);
    const double min = lacking / (double)max_i64(1, rows.total - at_bound);
    for (int64_t i = 0; i < rows.count; i++)
        weights[i] = fmin(fmax(factor * weights[i], min), bound);
}
