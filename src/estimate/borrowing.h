// The variance that an arm's own draws are too few to show, taken from the other arms or from the
// whole table.
#pragma once

#include "estimate/arm_fit.h"

// What an arm's residuals show of the part that the rows of a cluster share.
typedef struct {
    double pairs;     // Σ of the products of two rows' shares within a cluster; 0 without clusters
    double clusters;  // Kish's effective number
    double excess;    // of the clusters' variance over that of single rows
    uint64_t only_id; // as RowMatrix's only_cluster
} Clustering;

// How often the outcome leaves its usual value in an arm.
typedef struct {
    bool is_rare;
    double step; // how far one more such row would move the mean
} Events;

// Collective, once the fit has its share factor.
Events events_find(const ArmFit *fit);

typedef struct {
    double variance, dof;
    bool is_unknown; // the arm is one cluster, and no other arm shows how clusters differ
} Loan;

// Local. For the arm `a` among `count`.
Loan borrow_between_clusters(const Clustering *arms, int count, int a);
