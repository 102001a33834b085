// The weighted mean and the spread of each feature of a matrix.
#pragma once

#include "comm/partition.h"

// Of the cells that have weight and are not NaN.
typedef struct {
    double mean, deviation, min, max;
} FeatureMoments;

// Collective. Fills moments[width]. `weights` has any scale, and may be NULL.
Status feature_moments(Comm comm, const RowMatrix *matrix, const double *weights,
                       FeatureMoments *moments);
