// The features beyond a row's own values whose means a method's weights balance. Estimates regress
// their outcomes on them.
#pragma once

#include "comm/partition.h"
#include "kernel/kernel.h"

// Some encoded rows, as matrix_rows and matrix_codes give them.
typedef struct {
    int count;
    const float *values, *codes;
    const float *log_odds; // or NULL; see Arm
} RowBlock;

// The rest stay in a regression's residuals, which widens its intervals.
enum { MAX_BASIS_SIZE = 400 };

// Zeroed, it has no features.
typedef struct {
    int size;
    const double *variances; // [size] each one's prior, as a multiple of a plain feature's
    // Local. out[i × stride + k] = feature k of row i.
    void (*evaluate)(const void *context, RowBlock rows, double *out, int64_t stride);
    const void *context;
} Basis;

// Collective. The Gaussian kernel at some landmarks, for methods whose model gives no basis. The
// arena owns the result.
Status gaussian_basis(Comm comm, const RowMatrix *train, const RowMatrix *test,
                      const Bandwidths *bandwidths, uint64_t seed, Arena *arena, Basis *basis);
