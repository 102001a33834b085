// Solves under the strongest kernel, up to the learned one, that leaves enough effective rows.
#pragma once

#include "kmm/learned/setup.h"

// Its fields are doubles, so that a checkpoint can keep it.
typedef struct {
    double log_strength; // of the factor on the kernel's variances
    double strongest_passed, weakest_failed;
    double earlier_steps;
} Loosening;

typedef struct {
    const KmmPlan *plan;
    const LearnedSetup *setup;
    Loosening search;
    double *state, *precisions; // for dual_solve
} LooseningSolver;

// Check arena_status afterwards.
LooseningSolver loosening_solver(const KmmPlan *plan, const LearnedSetup *setup, Arena *arena);

// Goes back to the learned kernel and the logistic model's θ.
void loosening_start(LooseningSolver *solver);

// Collective. `problem` has its communicator, job, rows, sample and target; the solver
// adds the rest. Fills this rank's weights, which include the rows' own.
Status loosening_solve(LooseningSolver *solver, DualProblem problem, double *weights,
                       QpOutcome *outcome);
