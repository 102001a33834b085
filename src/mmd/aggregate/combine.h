// One p-value from several statistics that were computed under the same permutations.
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef struct {
    const double *values; // under each permutation, then as observed; large ones speak for a shift
    double rounding;      // values this close are ties
    double share;         // of the test's level that it is meant to spend
} Statistic;

// Local. Each labelling gets the weighted harmonic mean of its p-values, and the observed one is
// ranked among them. All labellings are treated alike, so the level is exact.
Status combine_statistics(const Statistic *statistics, int count, int64_t permutations,
                          double *p_value);

// Local. The share of sorted values that are at least `value`.
double upper_tail(const double *sorted, int64_t count, double value);
