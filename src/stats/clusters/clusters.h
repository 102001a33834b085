// Which rows of two tables are one draw: those that were named so, or that evidently are.
#pragma once

#include "stats/clusters/census.h"
#include "stats/clusters/key.h"

typedef enum {
    CLUSTERS_NONE,
    CLUSTERS_NAMED,
    CLUSTERS_IDENTICAL_ROWS,
    CLUSTERS_REPEATED_COLUMNS
} ClusterOrigin;

typedef struct {
    ClusterOrigin origin;
    Census census;
    double design_effect;
} TableClusters;

// Zeroed, every row is a draw.
typedef struct {
    TableClusters of[2];
    ClusterKey key; // the sources that revealed them
} Clusters;

// Collective. Measures the clusters that a frame's cells have already, and seeks them in a frame
// that has none. It completes the cells, so views must be taken afterwards. The arena owns the
// hashes and the key.
Status clusters_settle(Comm comm, Frame frames[2], uint64_t seed, Arena *arena, Clusters *clusters);

// Local. What that needs on a rank, beside a hash for each row if there are clusters.
double clusters_bytes(int64_t train_rows, int64_t test_rows, int columns);
