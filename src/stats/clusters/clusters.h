// Which rows of two tables are one draw: those that were named so, or that evidently are.
#pragma once

#include "stats/clusters/census.h"
#include "stats/clusters/key.h"

typedef enum {
    CLUSTERS_NONE,
    CLUSTERS_NAMED,
    CLUSTERS_KEY_COLUMN,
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

// Collective. Whether the clusters of these rows, where they have any, repeat and keep to one
// table.
Status clusters_may_be_key(Comm comm, const RowMatrix rows[2], bool is_feature, uint64_t seed,
                           bool *may);

typedef struct {
    bool is_evident; // its values are many, and their rows resemble each other
    bool may_follow; // they are clusters if that is evident in the other table
    double design_effect;
} KeyTrial;

// Collective. Tries the clusters of a frame's cells, which come from a column that nobody named.
Status clusters_try_key(Comm comm, Frame frame, bool is_id, uint64_t seed, KeyTrial *trial);

// Collective. Measures the clusters that a frame's cells have already, whose origin is `given`.
// Unless they were named or the rows are counted, it seeks others, and keeps those of the larger
// design effect. It completes the cells, so views must be taken afterwards. The arena owns the
// hashes and the key.
Status clusters_settle(Comm comm, Frame frames[2], ClusterOrigin given, uint64_t seed, Arena *arena,
                       Clusters *clusters);

// Collective. Measures the clusters of a frame that has some rows of one that was settled. If they
// are all of one cluster, it is left with none.
Status clusters_measure(Comm comm, uint64_t seed, Frame *frame);

// Local. What clusters_settle needs on a rank, beside a hash for each row if there are clusters.
double clusters_bytes(int64_t train_rows, int64_t test_rows, int columns);
