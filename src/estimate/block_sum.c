#include "estimate/block_sum.h"

// The terms that are too large for fixed point are left for the exact sum.
ISA_BODY void sum_small(const double *terms, int count, double sums[3]) {
    double coarse = 0, fine = 0, large = 0;
#pragma omp simd reduction(+ : coarse, fine, large)
    for (int i = 0; i < count; i++) {
        const double term = fabs(terms[i]) < FIXED_MAX_TERM ? terms[i] : 0;
        coarse += fixed_point(term), fine += fixed_remainder(term), large += fabs(terms[i] - term);
    }
    sums[0] = coarse, sums[1] = fine, sums[2] = large;
}

ISA_VARIANTS(sum_small, (const double *terms, int count, double sums[3]), (terms, count, sums))

void add_block(Isa isa, ExactSum *sum, const double *terms, int count) {
    double sums[3];
    ISA_VARIANT(isa, sum_small)(terms, count, sums);
    exact_sum_add(sum, sums[0]);
    exact_sum_add(sum, sums[1]);
    for (int i = 0; i < count && sums[2] > 0; i++)
        if (fabs(terms[i]) >= FIXED_MAX_TERM)
            exact_sum_add(sum, terms[i]);
}
