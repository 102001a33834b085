// Quantile mapping of drifted columns: each training value moves to the test value of the same
// rank. That undoes any drift which keeps the order of the readings, such as an offset or a gain.
#pragma once

#include "train/detect/binned.h"

// Collective, and the same on any number of ranks. Maps those of the moved columns that are
// amounts, and counts them. If there are any, data->train becomes a view, which the arena owns. The
// cells that `pair` lacks play no part in the ranks.
Status align_columns(Comm comm, uint64_t seed, const BinnedPair *pair, const bool *has_moved,
                     Arena *arena, TrainingData *data, int *count);

// Local. Recorded training rows as the networks are given them. Check arena_status afterwards.
RowMatrix realigned(const TrainingData *data, const RowMatrix *recorded, Arena *arena);
