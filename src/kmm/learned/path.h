// The regularisation path, along which one factor weakens all the kernel's variances. The solve is
// under the strongest kernel, up to the learned one, that leaves enough effective rows.
#pragma once

#include "kmm/learned/setup.h"

// Its fields are doubles, so that a checkpoint can keep it.
typedef struct {
    double log_strength; // of the factor on the kernel's variances
    double strongest_passed, weakest_failed;
    double earlier_steps;
} PathSearch;

typedef struct {
    const KmmPlan *plan;
    const LearnedSetup *setup;
    PathSearch search;
    double *state, *precisions; // for dual_solve
} PathSolver;

// Check arena_status afterwards.
PathSolver path_solver(const KmmPlan *plan, const LearnedSetup *setup, Arena *arena);

// Goes back to the learned kernel and the logistic model's θ.
void path_start(PathSolver *solver);

// Collective. `problem` has its communicator, job, total weight and target; the solver adds the
// rest. Fills this rank's weights, which include the rows' own.
Status path_solve(PathSolver *solver, DesignRows rows, EntropyProblem problem, double *weights,
                  QpOutcome *outcome);
