// Smooth trimming by the propensity score. Some test rows may lie where the training table has
// none, and matching their part of the means would put great weight on a few rows at its edge. So a
// test row counts for less when its odds of being one exceed what the training rows can carry.
#pragma once

#include "kmm/learned/setup.h"

typedef struct {
    Design logistic;              // the terms that the evidence chose
    const float *raw;             // their coefficients, which give the log odds
    const Refinement *refinement; // or NULL; it has the log odds of the whole model
    double beyond;                // log odds far above those of every training row
    double outlying;              // log odds that only a handful of training rows have
} Trimming;

// Collective.
Status trimming_find(const Task *task, const LearnedSetup *setup, Arena *arena, Trimming *trimming);

// How much each row of the loaded tile, which starts at this test row, counts: 1, falling with the
// square of odds above either limit.
void trimming_parts(const Trimming *trimming, int64_t first, int count, double *parts);
