// Raking's features, for solve/entropy.h under ENTROPY_NEWTON: the constant, and then each of the
// matrix's as factor × (cell − target), or 0 where the cell is NaN.
#pragma once

#include "base/isa.h"
#include "solve/entropy.h"

typedef struct {
    const EntropyProblem *problem;
    const RowMatrix *matrix;
    const double *targets; // [width]
    const double *ratios;  // the solver's
    double *factors;       // [width]; 0 leaves a feature free
    double *gaps;          // [width] the features' weighted means in the last pass
    double *theta, *tile;  // padded
    Isa isa;
} RakedFeatures;

extern const EntropyOperations raked_operations;

// Sets the fields from `factors` on; check arena_status afterwards.
void raked_features_alloc(Arena *arena, RakedFeatures *features);

double raked_features_bytes(double width);
