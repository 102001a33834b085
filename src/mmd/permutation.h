// The permutation test of "both tables come from one distribution", on the biased MMD².
#pragma once

#include "mmd/pairs.h"
#include "mmd/relabel.h"

// Collective. Fills values[count] with MMD² under each permutation, the same on all ranks. Each
// kernel tile is computed once for a whole round of permutations.
Status mmd_permute(Job *job, const TablePair *tables, uint64_t seed, int64_t count, double *values);

// Permutations are taken a round at a time, which bounds memory.
typedef struct {
    int size; // a multiple of LABELS_IN_BYTE
    const void *context;
    Status (*run)(Job *job, Stage stage, const void *context, Relabelling round, double *values);
} Rounds;

// Collective. Keeps the values of the rounds that are done, and steps the job after each.
Status permutation_run_rounds(Job *job, Rounds rounds, const TablePair *tables, uint64_t seed,
                              int64_t count, double *values);

// Local. How far two values may differ by rounding alone.
double permutation_rounding(const TablePair *tables, const double *values, int64_t count);

// Local. (1 + the number of values that reach the observed one) / (1 + count). A value that falls
// short only by rounding counts, since tables with repeated rows give true ties.
double permutation_p_value(const TablePair *tables, double observed, const double *values,
                           int64_t count);
