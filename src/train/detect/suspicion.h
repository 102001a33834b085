// Columns that look as if their readings had drifted. A real change, such as a rise in prices,
// looks the same, so only the user can say. Nothing is trained on what is found here.
#pragma once

#include "train/detect/binned.h"

enum { MAX_NAMED_SUSPECTS = 3 };

typedef struct {
    int count;                     // numbers that --drifted does not name
    int named[MAX_NAMED_SUSPECTS]; // the first of them
    bool left_partners;            // they moved while related columns stayed
    // What --drifted would do to the training rows. NULL unless they also put many test rows where
    // no training rows lie.
    const Realignment *realignment;
} Suspicion;

// Collective. `pair` is as patterns_fit has left it. The arena owns the realignment.
Status suspicion_find(Comm comm, const TrainingData *data, uint64_t seed, const BinnedPair *pair,
                      Arena *arena, Suspicion *suspicion);
