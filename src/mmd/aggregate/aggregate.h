// The aggregated permutation test. One Gaussian over all columns hardly sees a shift in a few of
// them, so kernels on single columns, pairs and triples join it, under the same permutations. They
// take time linear in the rows.
#pragma once

#include "mmd/aggregate/bins.h"

// What mmd_permute or approximate_permute found.
typedef struct {
    uint64_t seed;
    int64_t count;
    const double *values;
    double observed, rounding;
    struct ClusterDeal *deal;
} KernelPermutations;

// Collective. Also fills column_p[column_count] with each column's p-value, adjusted for all
// columns by comparing its evidence with the strongest column's under each permutation.
Status aggregated_test(Job *job, const BinnedTables *tables, const KernelPermutations *kernel,
                       double *p_combined, double *column_p);
