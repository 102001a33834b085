// The whole-table problem with no stored Gram matrix. Each iteration solves it over a block of rows
// with the others fixed, then updates Kβ for all rows in one pass of the fused kernel.
#pragma once

#include "kmm/means.h"

enum { BLOCK_ROWS = 2048, LARGEST_STORED_WHOLE_TABLE = 3000 };

typedef struct BlockSolver BlockSolver;

// Collective. `beta` is this rank's share, and holds a feasible start. The solver keeps it and its
// own state in the caller's scope; the arena owns the result.
Status block_solver_create(const Task *task, Arena *arena, double *beta, BlockSolver **solver);

// Collective. Goes on from the last solution. Progress is reported as `from` to `from` + `span`.
Status block_solver_run(BlockSolver *solver, const double *kappa, double from, double span,
                        QpOutcome *outcome);

PhaseCost block_solver_work(CostTerms s);
