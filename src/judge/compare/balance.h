// How far apart the tables' means are in each feature by itself, before and after weighting.
#pragma once

#include "judge/compare/pair.h"

// The three weightings of rows that are compared.
typedef enum { SIDE_TRAIN, SIDE_WEIGHTED, SIDE_TEST, SIDE_COUNT } Side;

typedef struct {
    double mean, variance;
} MeanAndVariance;

// In the column's own units, of the cells that are present.
typedef struct {
    MeanAndVariance train, weighted, test;
    MeanAndVariance test_before; // is `test`, unless those rows have fitted weights too
    float train_min, train_max;  // as encoded, over all training rows of any weight
} Balance;

// Collective. Fills balances[feature_count], in one pass over each table. `fitted` are the weights
// of this rank's training rows, of any scale; without them, `weighted` is `train`.
Status balance_measure(Comm comm, const EncodedPair *pair, const double *fitted, Balance *balances);

// √((train variance + test variance) / 2)
double balance_deviation(const Balance *balance);

// The standardised mean difference: (test − train) / deviation, before or after
// weighting. Two different constants give the limit.
double balance_shift(const Balance *balance, bool after_weighting);

enum { LARGEST_SHIFT = 100 };
