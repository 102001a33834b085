// Factoring a float64 matrix that every rank holds whole.
#pragma once

#include "comm/comm.h"

// Collective. Replaces a row-major lower triangle by the Cholesky factor L and the rest by zeros,
// the same on all ranks: by LAPACK on one rank when it is small, and by ScaLAPACK on all when it is
// large. If the matrix is not positive definite, `is_definite` is false and the matrix is lost.
Status cholesky_factor(Comm comm, int order, double *matrix, bool *is_definite);

enum { CHOLESKY_MIN_DISTRIBUTED_ORDER = 1024 };

// Local. vector ← (L Lᵀ)⁻¹ vector, for a factor from cholesky_factor.
void cholesky_solve(int order, const double *factor, double *vector);
