// The KKT conditions of the weighting problem, from their definition.
#pragma once

#include "qp/qp.h"
#include "support/suite.h"

#include <math.h>

// Checks feasibility, and returns the residual. `product` is Kβ.
static inline double kkt_residual(const QpProblem *problem, const double *beta,
                                  const double *product) {
    double sum = 0, lowest = INFINITY, highest = -INFINITY;
    bool in_box = true;
    for (int i = 0; i < problem->size; i++) {
        const double gradient = product[i] + problem->ridge * (beta[i] - 1) - problem->kappa[i];
        in_box &= beta[i] >= 0 && beta[i] <= problem->bound;
        sum += beta[i];
        lowest = beta[i] < problem->bound * (1 - 1e-9) ? fmin(lowest, gradient) : lowest;
        highest = beta[i] > 1e-9 ? fmax(highest, gradient) : highest;
    }
    const double rounding = 1e-9 * problem->size;
    ck_assert(in_box);
    ck_assert_double_ge(sum, problem->min_sum - rounding);
    ck_assert_double_le(sum, problem->max_sum + rounding);
    lowest = sum > problem->min_sum + rounding ? fmin(lowest, 0) : lowest;
    highest = sum < problem->max_sum - rounding ? fmax(highest, 0) : highest;
    return fmax(0, highest - lowest);
}
