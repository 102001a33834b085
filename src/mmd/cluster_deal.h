// Permutations of whole clusters.
//
// Clusters that lie in one table each, and are of like size in both, are exchanged between the
// tables. Otherwise they are not exchangeable, and each is flipped instead: its part of the
// difference between the tables, about their pooled mean, changes sign with a probability of ½.
// That is the wild cluster bootstrap. For a cluster in both tables, it swaps the two sides' roles.
#pragma once

#include "mmd/relabel.h"

typedef struct {
    const RowMatrix *tables[2];
    const uint32_t *hashes[2]; // of this rank's rows; NULL where each row is a draw
    double counts[2];          // of the draws in each table, roughly
} ClusteredTables;

// Collective. The arena owns the result.
Status cluster_deal_create(Comm comm, ClusteredTables tables, Arena *arena, ClusterDeal **made);

// Collective. Must come before a round's rows are relabelled. Without a deal, it does nothing.
void cluster_deal_begin_round(Comm comm, const Relabelling *round);

// Local. About the smallest p-value that so many clusters can give.
double cluster_deal_resolution(const ClusterDeal *deal);

// Local. What a deal needs on a rank, at most.
double cluster_deal_bytes(void);
