// Positive definite systems in float64. A matrix is a row-major lower triangle, and a failed
// factorisation loses it.
#pragma once

#include "comm/comm.h"

// Collective, for a matrix that every rank holds whole. Replaces it by the Cholesky factor L and
// the rest by zeros, the same on all ranks: by LAPACK on one rank when it is small, and by
// ScaLAPACK on all when it is large.
Status cholesky_factor(Comm comm, int order, double *matrix, bool *is_definite);

enum { CHOLESKY_MIN_DISTRIBUTED_ORDER = 1024 };

// A Hessian that rounding may have left indefinite. Damping changes a solver's steps, but not its
// solution.
typedef struct {
    int order;
    double *values;
    Status (*fill)(void *context, double damping); // is called on every rank
    void *context;
    double least_damping;
    bool is_on_rank_0; // alone, so that the factor has the same bits on any number of ranks
} DampedMatrix;

// Collective. Fills and factors the matrix, with 100 times the damping after each failure, while
// that is below a half.
Status cholesky_factor_damped(Comm comm, DampedMatrix matrix, bool *is_definite);

// Local. Replaces the triangle by L. False unless the matrix is definite.
bool cholesky_factor_locally(int order, double *matrix);

// Local. vector ← (L Lᵀ)⁻¹ vector, for a factor from any of those.
void cholesky_solve(int order, const double *factor, double *vector);

// Local. vector ← matrix⁻¹ vector, which leaves the factor. False unless the matrix is definite.
bool cholesky_solve_system(int order, double *matrix, double *vector);
