// MMD² and its permutation test in the landmarks' feature space, in time linear in the rows. This
// is the part of the exact MMD² that the landmarks can see, so it errs low. They are drawn without
// regard to which table a row is in, so the test keeps its level. All functions are collective.
#pragma once

#include "mmd/landmarks.h"
#include "mmd/statistic.h"

typedef struct {
    const TablePair *tables;
    Landmarks landmarks;
    double train_coverage, test_coverage;
} Approximation;

// Checks the memory first. The arena owns the arrays.
Status approximation_create(Comm comm, const TablePair *tables, int landmarks, uint64_t seed,
                            Arena *arena, Approximation *approximation);

// As mmd_exact and mmd_permute, with the same permutations.
Status approximate_mmd(Job *job, const Approximation *approximation, const double *weights,
                       MmdEstimate *estimate);
Status approximate_permute(Job *job, const Approximation *approximation, uint64_t seed,
                           int64_t count, double *values);
