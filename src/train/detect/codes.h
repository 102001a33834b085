// Whole numbers that are codes. An amount's effect on the target changes little from one value to
// the next, whereas a code's jumps about.
#pragma once

#include "train/detect/binned.h"

// Collective, and the same on any number of ranks. Sets is_code[c] for each of the encoder's
// sources that is better taken as a category, and `has_copies` if copied rows were left out of
// the search.
Status find_codes(Comm comm, const TrainingData *data, uint64_t seed, bool *is_code,
                  bool *has_copies);
