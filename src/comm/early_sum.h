// A sum of floats over the ranks, such as a gradient, that starts to travel before all of it has
// been computed. Each place is summed by one rank and copied, so all ranks get the same bits.
#pragma once

#include "comm/comm.h"

typedef struct EarlySum EarlySum;

// Local. For arrays of `count` values. The arena owns the result; check arena_status afterwards.
EarlySum *early_sum_create(Comm comm, Arena *arena, int64_t count);

// Collective, with the same `first` on every rank, but never waits. The values from `first` on are
// final, and must be left alone until early_sum_finish. `first` never rises between two of those.
void early_sum_offer(EarlySum *sum, float *values, int64_t first);

// Collective. Replaces all the values by their sums.
void early_sum_finish(EarlySum *sum, float *values);
