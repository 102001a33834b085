// The parts of the sampled methods. The whole-table methods solve a small table as one sample.
#pragma once

#include "kmm/means.h"

static inline bool draws_with_replacement(const KmmPlan *plan) {
    return plan->method == KMM_VFKMM || plan->method == KMM_EVFKMM;
}

// Sets the samples' size and number, and the number of shards.
void plan_units(const KmmOptions *options, int64_t usual_sample_size, KmmPlan *plan);

// How many shards the test table is cut into, once the plan has its samples.
int64_t plan_shards(const KmmOptions *options, const KmmPlan *plan);

// Solves a problem with a stored Gram matrix, on one rank, for each sample and shard.
SolveForMeans solve_samples;
PhaseCost samples_work(CostTerms s);
double samples_bytes(const KmmPlan *plan, Comm comm);

FindMeans compressed_shard_means;
PhaseCost compressed_means_work(CostTerms s);
double compressed_means_bytes(const KmmPlan *plan, Comm comm);
