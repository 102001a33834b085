// The problem of qp/qp.h on the whole training table, by a primal-dual interior-point method. The
// Gram matrix is computed and stored in float64, block-cyclically, and factored by ScaLAPACK.
#pragma once

#include "comm/grid.h"
#include "job/job.h"
#include "kernel/kernel.h"
#include "qp/qp.h"

// Declare as `SCOPED(ipm_release) IpmSolver solver = {0};`.
typedef struct {
    Grid grid;
    double peak; // k(x, x)
    double *gram, *factor;
} IpmSolver;

// Local. What this rank needs for a table of this shape.
double ipm_bytes_needed(Comm comm, int64_t rows, int width);

// Collective. Checks the memory, then builds the Gram matrix, which serves any number of solves.
Status ipm_create(Job *job, const RowMatrix *train, const Bandwidths *bandwidths,
                  IpmSolver *solver);

// Collective. `beta` and the problem's arrays are this rank's shares. The problem must be feasible.
// The result lies exactly on its active bounds, and its residual is that of qp_solve. A step is one
// factorisation. Progress goes from `from` to `from` + `span`, and a checkpoint may be saved after
// each step.
Status ipm_solve(Job *job, const IpmSolver *solver, const QpProblem *problem, double from,
                 double span, double *beta, QpOutcome *outcome);

void ipm_release(IpmSolver *solver);
