// Matches a drifted column itself: each training value moves to the test value of the same rank.
// That undoes any drift which keeps the order of the readings, such as an offset or a gain.
#pragma once

#include "train/survey/binned.h"

// Collective, and the same on any number of ranks. Rewrites the training rows in those of the moved
// columns that are amounts, and counts these. The cells that `pair` lacks play no part in the
// ranks.
Status align_columns(Comm comm, const TrainingData *data, uint64_t seed, const BinnedPair *pair,
                     const bool *has_moved, int *count);
