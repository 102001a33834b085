// What the parts of kmm/ share. All functions that take a Task are collective.
#pragma once

#include "base/random.h"
#include "comm/rows.h"
#include "kmm/kmm.h"
#include "qp/qp.h"

typedef struct {
    Job *job;
    Comm comm;
    const KmmPlan *plan;
    const RowMatrix *train, *test;
    KmmOutcome *outcome;
} Task;

// The rows in a panel that is sent to every rank. Fixed, since the panels' edges decide the
// rounding. Wide rows get shorter panels, to bound memory.
static inline int panel_rows(int width) {
    return (int)clip((1 << 22) / (double)width, 64, 4096);
}

static inline Points own_points(const RowMatrix *matrix) {
    return (Points){matrix->values, matrix->rows.count};
}

static inline QpProblem kmm_problem(const KmmPlan *plan, int size, const double *kappa) {
    const KmmLimits limits = kmm_limits(plan, size);
    return (QpProblem){size,           kappa,          plan->ridge,      plan->bound,
                       limits.min_sum, limits.max_sum, limits.tolerance, limits.max_steps};
}

// Shard s is part s, under range_of_part, of the test rows in this order.
static inline Permutation shard_order(const KmmPlan *plan) {
    return permutation_make(random_key(plan->seed, "shards"), plan->n_test);
}

static inline RowRange shard_at(const KmmPlan *plan, int64_t shard) {
    return range_of_part(plan->n_test, shard, plan->shards);
}

// means[i][s] = the mean of k(training row i, ·) over shard s, for this rank's rows, with the same
// bits on any number of ranks. The array starts zeroed. Both keep their state in the caller's
// scope, in `arena`.
Status exact_shard_means(const Task *task, Arena *arena, double *means);
Status compressed_shard_means(const Task *task, Arena *arena, double *means);

// Probes are training rows whose exact means compression finds on the way, to measure its error.
enum { COMPRESSION_PROBES = 256, COMPRESSION_PANEL_ROWS = 4096, COMPRESSION_PANELS_PER_ROUND = 16 };

enum { LARGEST_STORED_WHOLE_TABLE = 3000 };

// A small table is its own single sample.
static inline bool stores_gram_matrices(const KmmPlan *plan) {
    return kmm_draws_samples(plan->method) ||
           (plan->solver != SOLVER_IPM && plan->n_train <= LARGEST_STORED_WHOLE_TABLE);
}

// Solves a problem with a stored Gram matrix, on one rank, for each sample and shard.
Status solve_samples(const Task *task, const double *means, double *weights);

int64_t sampled_units_per_rank(const KmmPlan *plan); // in a round; local

// Solves one problem over all ranks for each shard.
Status solve_whole_table(const Task *task, const double *means, double *weights);

Status solve_with_landmarks(const Task *task, double *weights);

// Replaces β by clip(cβ, 0, B), with c the nearest to 1 that puts Σβ in its band.
void scale_into_band(Comm comm, const KmmPlan *plan, RowRange rows, double *weights);

// Counts of solves. Ranks add theirs with tally_merge.
typedef struct {
    double solves, unconverged, steps, residual;
} Tally;

void tally_add(Tally *tally, QpOutcome outcome, int64_t size);
void tally_merge(Comm comm, Tally own, Tally *total);
Status tally_keep(Job *job, const char *name, Tally *tally);
void tally_report(const Tally *tally, KmmOutcome *outcome);
