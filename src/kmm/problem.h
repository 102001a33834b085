// What the solves of all methods share: the quadratic program's limits, and a count of outcomes.
#pragma once

#include "kmm/methods.h"
#include "qp/qp.h"

// kernel_sums for `count` of this rank's rows, from `first` on.
void own_kernel_sums(Kernel *kernel, const RowMatrix *matrix, int64_t first, int64_t count,
                     Points y, const float *weights, double *sums);

QpProblem kmm_problem(const KmmPlan *plan, int size, const double *kappa);

// For a method that solves the whole table at once, the plan that gives the result of repeating the
// training rows as their weights count them.
KmmPlan plan_for_counted_rows(const Task *task);

// Refuses a bound that leaves a problem of this size no feasible weights.
Status kmm_check_bound(const KmmPlan *plan, int64_t size);

// Replaces β by clip(cβ, 0, B w), with c the nearest to 1 that puts Σβ in its band.
void scale_into_band(Comm comm, const KmmPlan *plan, const RowMatrix *train, double *weights);

// Counts of solves. Ranks add theirs with tally_merge.
typedef struct {
    double solves, unconverged, steps, residual;
} SolveTally;

void tally_add(SolveTally *tally, QpOutcome outcome, int64_t size);
void tally_merge(Comm comm, SolveTally own, SolveTally *total);
void tally_report(const SolveTally *tally, KmmOutcome *outcome);
