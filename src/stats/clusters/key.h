// The columns, if any, in which rows agree far more often than independent draws would.
#pragma once

#include "encode/frame.h"
#include "stats/clusters/collisions.h"

typedef struct {
    ClusterKey key; // of no columns if there are none
    bool is_whole_row;
    int fine_columns; // of those, the ones that have nearly as many values as all together
} FoundKey;

// Collective. The frames share an encoder. The arena owns the list, which is in the frames' order.
Status cluster_key_find(Comm comm, const Frame *const frames[2], uint64_t seed, Arena *arena,
                        FoundKey *found);

// Local. What that needs on a rank, for tables of so many rows.
double cluster_key_bytes(int64_t train_rows, int64_t test_rows, int columns);
