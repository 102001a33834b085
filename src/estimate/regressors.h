// What outcomes are regressed on: the encoded features, and the terms of the kernel that the
// weights balance. They are computed for a tile of rows at a time.
#pragma once

#include "comm/partition.h"
#include "kmm/learned/features/design.h"

typedef struct {
    int count, plain_count; // the plain features come first
    int *features;          // [plain_count] their places in a row
    double *origins;        // [plain_count]
    double *scales;         // [count] a regressor's prior deviation is folded into it
    int width;              // of a row
    Design design;          // zeroed without a kernel
    float *block;           // [TILE_ROWS][design.size]
} Regressors;

// Collective. Plain features are measured from target_means[width], and are 0 where a cell is NaN.
// `kernel` may be NULL. The arena owns the arrays.
Status regressors_create(Comm comm, const RowMatrix *rows, const double *target_means,
                         const LearnedKernel *kernel, Arena *arena, Regressors *regressors);

// Local. Fills out[][count] for up to TILE_ROWS rows from `first` on, and returns their number.
int regressors_load(const Regressors *regressors, LearnedRows rows, int64_t first, double *out);

// Collective. The Gaussian kernel in the same form, for the methods that learn none.
Status regressors_gaussian_kernel(Comm comm, const RowMatrix *train, const RowMatrix *test,
                                  const Bandwidths *bandwidths, uint64_t seed, Arena *arena,
                                  LearnedKernel *kernel);

// Local. The most that there can be, for rows of this width.
int regressors_max_count(int width);
