// Sums over rows that have the same bits on any number of ranks, at a fraction of an exact sum's
// cost. Terms are rounded to multiples of 2^-48, so they should be scaled to about 1.
#pragma once

#include "base/isa.h"
#include "stats/fixed_sum.h"

enum { BLOCK_ROWS = 2048 };

// Local. Adds up to BLOCK_ROWS terms.
void add_block(Isa isa, ExactSum *sum, const double *terms, int count);

// Collective.
static inline void finish_sums(Comm comm, ExactSum *sums, int count, double *values) {
    comm_sum_exact(comm, sums, count);
    for (int k = 0; k < count; k++)
        values[k] = exact_sum_value(&sums[k]);
}

static inline int block_size(int64_t first, int64_t count) {
    return (int)min_i64(BLOCK_ROWS, count - first);
}
