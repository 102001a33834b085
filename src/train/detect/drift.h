// Tells a column that has drifted from one that shows a change in the rows themselves.
//
// If the test rows were other rows, picked by a column's value, the columns that go with it would
// have moved along. If only the column's readings changed, they stay where they were.
#pragma once

#include "train/detect/binned.h"

typedef struct {
    int moved_count;  // columns whose values differ clearly
    int furthest;     // of those
    bool moved_alone; // each of them has left its related columns behind
    int column;       // then: the one in which most test rows lie off the training rows,
    double off_share; // and their share, which no weights could stand in for
    bool needs_matching;
} Drift;

// Local. `has_moved` is room for a flag for each column.
Drift drift_find(const BinnedPair *pair, bool *has_moved);
