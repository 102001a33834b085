// Quantile mapping of drifted columns: each training value moves to the test value of the same
// rank. That undoes any drift which keeps the order of the readings, such as an offset or a gain.
#pragma once

#include "train/detect/binned.h"

// Collective, and the same on any number of ranks. Maps those of the marked columns that have over
// two values, and gives NULL if there are none. The cells that `pair` lacks play no part in the
// ranks. The arena owns the result.
Status realignment_fit(Comm comm, const TrainingData *data, uint64_t seed, const BinnedPair *pair,
                       const bool *is_marked, Arena *arena, const Realignment **realignment);

// Local. A view of training rows, or under NULL the rows themselves. Check arena_status afterwards.
RowMatrix realigned(const Realignment *realignment, const RowMatrix *recorded, Arena *arena);
