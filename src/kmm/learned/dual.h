// Kernel Mean Matching with an entropy penalty: the problem of solve/entropy.h, for the features of
// a learned kernel.
#pragma once

#include "kmm/learned/features/design.h"
#include "solve/entropy.h"

// The largest B. Above it, the fixed-point sums could be rounded.
#define MAX_RATIO 1e6

typedef struct {
    const Design *design;
    LearnedRows rows; // this rank's, of a table
    int hessian_rows; // about so many of all the table's are drawn for a Hessian
    // NULL, or a score for each row, which is added to θ·φ under the problem's factor.
    const RowMatrix *offsets;
} DesignRows;

// Collective. entropy_solve, for a problem that lacks what follows from the rows.
Status dual_solve(DesignRows rows, EntropyProblem problem, double *state, double *ratios,
                  EntropyOutcome *outcome);

// Local. For the tile that is loaded: ratios[i] = min(bound, exp θ·φ(x_i)).
void dual_ratios(const Design *design, const float *raw, int count, double bound, double *ratios);

// Local. The same from scores[i].
void ratios_of_scores(const float *scores, int count, double bound, double *ratios);

// Local. precisions[k] = 1 / (n v), where v is the variance of feature k.
void prior_precisions(const Design *design, double n, double *precisions);

double dual_bytes(double features, double dense_size);
