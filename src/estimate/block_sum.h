// Sums over rows that have the same bits on any number of ranks, at a fraction of an exact sum's
// cost. Terms are rounded to multiples of 2^-48, so they should be scaled to about 1.
#pragma once

#include "stats/fixed_sum.h"

enum { BLOCK_ROWS = 2048 };

// Local. Adds up to BLOCK_ROWS terms.
static inline void add_block(ExactSum *sum, const double *terms, int count) {
    double coarse = 0, fine = 0, large = 0;
#pragma omp simd reduction(+ : coarse, fine, large)
    for (int i = 0; i < count; i++) {
        const double term = fabs(terms[i]) < FIXED_MAX_TERM ? terms[i] : 0;
        coarse += fixed_point(term), fine += fixed_remainder(term), large += fabs(terms[i] - term);
    }
    exact_sum_add(sum, coarse);
    exact_sum_add(sum, fine);
    for (int i = 0; i < count && large > 0; i++)
        if (fabs(terms[i]) >= FIXED_MAX_TERM)
            exact_sum_add(sum, terms[i]);
}

// Collective.
static inline void finish_sums(Comm comm, ExactSum *sums, int count, double *values) {
    comm_sum_exact(comm, sums, count);
    for (int k = 0; k < count; k++)
        values[k] = exact_sum_value(&sums[k]);
}

static inline int block_size(int64_t first, int64_t count) {
    return (int)min_i64(BLOCK_ROWS, count - first);
}
