// How far apart the tables are in each feature by itself, before and after weighting.
#pragma once

#include "comm/partition.h"

typedef struct {
    double mean, variance;
} MeanAndVariance;

typedef struct {
    MeanAndVariance train, weighted, test;
} Balance;

// Collective. Fills balances[width] in one pass. `weights` is this rank's share of the training
// weights, of any scale; without them, `weighted` is `train`.
Status balance_measure(Comm comm, const RowMatrix *train, const RowMatrix *test,
                       const double *weights, Balance *balances);

// The standardised mean difference: (test − mean) / √((train variance + test variance) / 2), where
// `mean` is the training mean before or after weighting. Two different constants give the limit.
double balance_shift(const Balance *balance, double mean);

enum { LARGEST_SHIFT = 100 };
