// Weighted quantiles of a column that is spread over the ranks.
#pragma once

#include "estimate/response.h"

typedef enum { UNDER_OWN_WEIGHTS, UNDER_FITTED_WEIGHTS } QuantileWeights;

typedef struct {
    const Study *study;
    const Outcome *outcome;
    int arm;
    QuantileWeights weights;
    const float *lifts; // more factors on the weights, or NULL
} WeightedColumn;

enum { MAX_LEVELS_AT_ONCE = 3 };

// Collective, with the same bits on any ranks. For each level, the least value that has that share
// of the weight at or below it; NaN if no row has a value.
void find_quantiles(Comm comm, WeightedColumn column, int count, const double *levels,
                    double *quantiles);
