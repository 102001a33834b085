// What outcomes are regressed on: the encoded features, and the basis that the weights balance.
// They are computed for a block of rows at a time.
#pragma once

#include "estimate/estimates.h"

// A feature, or the indicator of one level of a coded one.
typedef struct {
    int feature;
    float level; // NaN for the feature itself
    double origin, scale;
    double shift; // how far its mean is from the target's, once scaled
} PlainRegressor;

typedef struct {
    int count, plain_count; // the plain ones come first
    PlainRegressor *plain;
    double *scales; // [count] for those of the basis, their prior deviations
    int width;      // of a row
    Basis basis;
    bool has_log_odds; // as the last one
} Regressors;

// Collective. Plain features are measured from the target's means, and are 0 where a cell is NaN.
// The arena owns the arrays.
Status regressors_create(Comm comm, const Study *study, Arena *arena, Regressors *regressors);

// Local. Fills out[rows.count][count].
void regressors_load(const Regressors *regressors, RowBlock rows, double *out);

// Local. The most that there can be, for rows of this shape.
int regressors_max_count(const RowMatrix *rows);
