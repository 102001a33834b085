// A cluster is no feature, but one that lies in several arms or in both tables may confound them,
// as a store does that treats more of its customers and also sells more. Both are collective.
#pragma once

#include "commands/kmm/options.h"
#include "judge/cluster_verdict.h"
#include "stats/clusters/tally.h"

typedef struct {
    const char *name; // of the key
    const Arm *arms;  // one for each table of the tally
    ClusterTally tally;
} ClusteredArms;

// If the clusters' shares differ, and they are large enough, gives each its share of
// the target in every arm that has `weights`. Those are the arms' own, or NULL.
Status shared_clusters_balance(Job *job, const ClusteredArms *study, const KmmArguments *arguments,
                               const KmmPlan *plan, double *const *weights, SharedClusters *found);

// Measures what the gaps that are left do to the means and effects.
Status shared_clusters_measure(const ClusteredArms *study, const Outcomes *outcomes,
                               const Estimates *estimates, SharedClusters *found);
