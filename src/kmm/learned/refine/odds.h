// The logistic model of the learned kernel, on rows drawn from the two tables. The richer terms
// start from its log odds.
#pragma once

#include "kmm/learned/setup.h"
#include "tree/rows.h"

// For RowDraw.find_offsets.
typedef struct {
    const Design *design;
    const RowMatrix *table;
    const float *raw; // the coefficients of the log of the density ratio
    float shift;      // from that to the log odds of a drawn row
    float *features, *codes;
} KernelOdds;

// Check arena_status afterwards.
KernelOdds kernel_odds(const Design *design, const RowMatrix *table, const float *raw,
                       Arena *arena);

void find_kernel_odds(void *odds, const int64_t *rows, int count, float *offsets);

// Collective. Moves θ from the sample's fit to that of the drawn rows, so that richer terms are not
// spent on the sample's noise. Each draw's context is its KernelOdds, whose `raw` is this one, and
// `totals` are their weights.
Status refit_odds(Comm comm, const LearnedSetup *setup, const RowDraw draws[2],
                  const double totals[2], double *theta, float *raw);
