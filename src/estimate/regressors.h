// What outcomes are regressed on: the encoded features, and the basis that the weights balance.
// They are computed for a block of rows at a time.
#pragma once

#include "kmm/basis.h"

typedef struct {
    int count, plain_count; // the plain features come first
    int *features;          // [plain_count] their places in a row
    double *origins;        // [plain_count]
    double *scales;         // [count] a regressor's prior deviation is folded into it
    int width;              // of a row
    Basis basis;
} Regressors;

// Collective. Plain features are measured from target_means[width], and are 0 where a cell is NaN.
// The arena owns the arrays.
Status regressors_create(Comm comm, const RowMatrix *rows, const double *target_means, Basis basis,
                         Arena *arena, Regressors *regressors);

// Local. Fills out[rows.count][count].
void regressors_load(const Regressors *regressors, RowBlock rows, double *out);

// Local. The most that there can be, for rows of this width.
int regressors_max_count(int width);
