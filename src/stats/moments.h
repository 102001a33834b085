// Weighted means and variances, and the effective number of rows.
#pragma once

#include "comm/partition.h"

// Kish's (Σw)² / Σw²: the number of equal rows whose mean would be as precise. 0 without weight.
static inline double effective_size(double weight, double squared_weights) {
    return squared_weights > 0 ? square(weight) / squared_weights : 0;
}

// Starts zeroed, and two are added field by field. Values should lie within a few thousand
// deviations of 0, or the variance loses its digits.
typedef struct {
    double weight, sum, squares; // Σw, Σwx, Σwx²
} MomentSums;

static inline void moments_add(MomentSums *sums, double value, double weight) {
    sums->weight += weight;
    sums->sum += weight * value;
    sums->squares += weight * value * value;
}

// Both are NaN without weight.
static inline double moments_mean(MomentSums sums) {
    return sums.sum / sums.weight;
}

static inline double moments_variance(MomentSums sums) {
    return clip(sums.squares / sums.weight - square(moments_mean(sums)), 0, INFINITY);
}

// The rest are collective, and have the same bits on any number of ranks. `weights` are this
// rank's, of any scale, or NULL for equal ones.

// A power of two that brings the largest weight into [1, 2), so that squares stay finite.
double weights_unit(Comm comm, const double *weights, int64_t count);

typedef struct {
    double mean, effective_rows;
} WeightTotals;

WeightTotals weights_total(Comm comm, RowRange rows, const double *weights);

// The effective rows of a matrix under these weights. The units of a counted row share its weight.
double effective_under(Comm comm, const RowMatrix *matrix, const double *weights);

static inline double effective_rows(Comm comm, const RowMatrix *matrix) {
    return effective_under(comm, matrix, matrix->weights);
}

// Of the cells that have weight and are not NaN.
typedef struct {
    double mean, deviation, min, max;
} FeatureMoments;

// Fills moments[width].
Status feature_moments(Comm comm, const RowMatrix *matrix, const double *weights,
                       FeatureMoments *moments);
