// What clusters that lie in several arms, or in both tables, add to the verdict.
#pragma once

#include "estimate/estimates.h"
#include "judge/verdict.h"

// What the gaps in the clusters' shares do to an estimate.
typedef struct {
    const Estimate *estimate;
    double bias, se, dof;
} ClusterBias;

// Zeroed, there is nothing to say.
typedef struct {
    const char *name;
    bool is_uneven;       // their shares differed beyond chance, under the fitted weights
    bool is_balanced;     // the weights were then made to match the target's
    const char *obstacle; // the flag that alone kept that from being done, or NULL
    int tests;
    ClusterBias worst; // by cluster_bias_score
} SharedClusters;

// Local. How far a bias is beyond chance; 0 if it is too small to matter.
double cluster_bias_score(ClusterBias bias);

// Local.
void check_shared_clusters(const SharedClusters *clusters, bool has_arms, Verdict *verdict);
