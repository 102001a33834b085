// The normal, Student's t and χ² distributions, as far as the methods need them.
#pragma once

#include "base/numbers.h"

static inline double normal_cdf(double score) {
    return erfc(-score / M_SQRT2) / 2;
}

// Tukey's lambda approximation of the normal quantile. It is within 0.01 up to ±2.3, and finite at
// 0 and 1.
static inline double normal_score(double p) {
    return 4.91 * (pow(p, 0.14) - pow(1 - p, 0.14));
}

// The 97.5th percentile of Student's t with so many degrees of freedom. Its series in 1 / dof is
// within 1% from 2 on.
static inline double student_t_975(double dof) {
    static const double series[] = {1.959963985, 2.372272, 2.822499, 2.555850, 1.589534};
    static const double AT_ONE = 12.706205;
    double quantile = 0;
    for (int k = LENGTH_OF(series) - 1; k >= 0; k--)
        quantile = quantile / fmax(dof, 2) + series[k];
    return quantile + (AT_ONE - quantile) * square(clip(2 - dof, 0, 1));
}

// Wallace's approximation of the normal score that is as rare as this t.
static inline double normal_score_of_t(double t, double dof) {
    return copysign((8 * dof + 1) / (8 * dof + 3) * sqrt(dof * log1p(square(t) / dof)), t);
}

// Chernoff's bound on −log P(χ² ≥ chi_square). It is also the log likelihood ratio of `dof` normal
// scores under the variance that fits them best, against a variance of 1.
static inline double chi_square_evidence(double chi_square, double dof) {
    return chi_square > dof && dof > 0 ? (chi_square - dof - dof * log(chi_square / dof)) / 2 : 0;
}
