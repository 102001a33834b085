// The methods that first find each training row's kernel mean over each shard of the test table.
#pragma once

#include "comm/rows.h"
#include "kmm/problem.h"

// The rows in a panel that is sent to every rank. Fixed, since the panels' edges decide the
// rounding. Wide rows get shorter panels, to bound memory.
static inline int panel_rows(int width) {
    return (int)clip((1 << 22) / (double)width, 64, 4096);
}

// Shard s is part s, under range_of_part, of the test rows in this order.
static inline Permutation shard_order(const KmmPlan *plan) {
    return permutation_make(random_key(plan->seed, "shards"), plan->n_test);
}

static inline RowRange shard_at(const KmmPlan *plan, int64_t shard) {
    return range_of_part(plan->n_test, shard, plan->shards);
}

// Sets task->shard_weights, in the arena, if the test rows have weights.
Status weigh_shards(Task *task, Arena *arena);

// The weight of a shard's rows. All shards together have that of n_test equal rows.
static inline double shard_weight(const Task *task, int64_t shard) {
    return task->shard_weights ? task->shard_weights[shard]
                               : (double)shard_at(task->plan, shard).count;
}

// Test rows that have come from other ranks.
typedef struct {
    int64_t *rows;
    float *values, *weights; // the weights are NULL for equal ones
    RowFetch arrays[2];      // the values, and the weights as the table has them
} TestPanel;

TestPanel test_panel_alloc(Arena *arena, const Task *task, int capacity);

// Each rank gets the rows at its own `count` places of shard_order.
Status test_panel_fetch(const Task *task, int64_t first, int count, const TestPanel *panel);

// means[i][s] = the weighted mean of k(training row i, ·) over shard s, for this rank's rows, with
// the same bits on any number of ranks. The array starts zeroed. State is kept in the caller's
// scope, in `arena`.
typedef Status FindMeans(const Task *task, Arena *arena, double *means);
typedef Status SolveForMeans(const Task *task, const double *means, double *weights);
Status solve_through_means(Task task, FindMeans *find, SolveForMeans *solve, double *weights);

FindMeans exact_shard_means;
PhaseCost exact_means_work(CostTerms s);
double exact_means_bytes(const KmmPlan *plan);

// Of solve_through_means, given what its two steps need beside the means and a kernel.
double means_bytes(const KmmPlan *plan, Comm comm, double finding, double solving);
