// Solves a problem for each pair of a sample and a shard, on one rank each, and averages the
// weights.
#pragma once

#include "kmm/means.h"

// One problem. A rank gets the shards of a sample one after another.
typedef struct {
    RowMatrix sample;   // all its rows, with their codes; their own weights have a mean of 1
    const void *extras; // its rows of UnitSolver.extras
    int64_t shard;
    bool is_new_sample; // it differs from that of the last unit
} Unit;

typedef struct {
    void *context;
    int64_t units_per_rank;   // in a round, after which the job steps
    bool keeps_samples_whole; // one rank solves all of a sample's shards; its units are whole
                              // samples
    RowSource extras;         // anything else that travels with a training row; zeroed for nothing
    // Local. The weights include the rows' own, and sum to at most kmm_limits' max_sum. The
    // array comes in as the last unit left it.
    Status (*solve)(void *context, const Unit *unit, double *weights, QpOutcome *outcome);
} UnitSolver;

// Collective. The task must have been through weigh_shards. The caller scales the result into its
// band.
Status solve_in_rounds(const Task *task, const UnitSolver *solver, double *weights);

// What it needs on a rank, beside the solver. `extra_bytes` are those of a row of the extras.
double rounds_bytes(const KmmPlan *plan, Comm comm, int64_t units_per_rank, double extra_bytes);
