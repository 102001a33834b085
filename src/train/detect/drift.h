// Tells a column that moved on its own, as a drifted one does, from one that shows other rows.
//
// If the test rows were other rows, picked by a column's value, the columns that go with it would
// have moved along. If only the column's readings changed, they stay where they were.
#pragma once

#include "train/detect/binned.h"

typedef struct {
    int moved_count;  // columns whose values differ clearly
    bool moved_alone; // each of them has left its related columns behind
    bool is_clear;    // and no weights could make the training rows stand in for the test rows
} Drift;

// Local. `has_moved` is room for a flag for each column.
Drift drift_find(const BinnedPair *pair, bool *has_moved);
