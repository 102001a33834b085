// MMD² between two partitioned tables, from every pair of rows.
#pragma once

#include "mmd/pairs.h"

typedef struct {
    double biased;   // the squared distance between the kernel means: never negative
    double unbiased; // leaves out each row's pair with itself; NaN if a side has one row of weight
} MmdEstimate;

// What turns a side's sum over pairs into a mean: Σw and Σw².
typedef struct {
    double sum, sum_of_squares;
} Mass;

// Collective. Both tables count with their rows' weights. `weights`, unless NULL, is this rank's
// share of fitted ones, of any scale, which replace those of the training rows.
Status mmd_exact(Job *job, Stage stage, const TablePair *tables, const double *weights,
                 MmdEstimate *estimate);

// Collective. Fills this rank's float32 weights, scaled so that the largest of all is 1. NULL
// weights are ones.
Mass mmd_narrow_weights(Comm comm, RowRange rows, const double *weights, float *narrow);

// Collective. The same for a side's `fitted` weights or, if NULL, its own.
Mass mmd_side_weights(Comm comm, const RowMatrix *side, const double *fitted, float *narrow);

// Local. From the weighted sums over pairs, and those over each row's pair with itself.
MmdEstimate mmd_from_sums(const double sums[PAIR_KINDS], const double diagonals[2],
                          const Mass masses[2]);
