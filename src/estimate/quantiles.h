// Weighted quantiles of a column that is spread over the ranks.
#pragma once

#include "estimate/response.h"

typedef enum { UNDER_OWN_WEIGHTS, UNDER_FITTED_WEIGHTS } QuantileWeights;

typedef struct {
    const Study *study;
    const Outcome *outcome;
    int arm;
    QuantileWeights weights;
} WeightedColumn;

// Collective, with the same bits on any ranks. The least value that has this share of the weight at
// or below it; NaN if no row has a value.
double find_quantile(Comm comm, WeightedColumn column, double level);

// Local. Integers that are in the order of the doubles.
uint64_t key_of_value(double value);
double value_of_key(uint64_t key);
