#include "stats/fixed_sum.h"

#include <string.h>

enum { ROWS_PER_CARRY = 4096 };

static int64_t length_of(const FixedSums *sums) {
    return (sums->remainders ? 3 : 2) * sums->count;
}

FixedSums fixed_sums_alloc(Arena *arena, int64_t count, bool is_fine) {
    double *values = ARENA_ARRAY(arena, double, (2 + is_fine) * count);
    return (FixedSums){count, 0, values, is_fine && values ? values + 2 * count : NULL};
}

void fixed_sums_clear(FixedSums *sums) {
    memset(sums->values, 0, length_of(sums) * sizeof(double));
}

void fixed_sums_add_all(FixedSums *sums, int64_t k, const double *terms, int count) {
    double sum = 0, remainder = 0;
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < count; i++)
        sum += fixed_point(terms[i]);
    sums->values[k] += sum;
    if (!sums->remainders)
        return;
#pragma omp simd reduction(+ : remainder)
    for (int i = 0; i < count; i++)
        remainder += fixed_remainder(terms[i]);
    sums->remainders[k] += remainder;
}

void fixed_sums_carry(FixedSums *sums, int64_t rows) {
    sums->uncarried_rows += rows;
    for (int64_t k = 0; k < sums->count && sums->uncarried_rows >= ROWS_PER_CARRY; k++) {
        const double large = rint(sums->values[k]);
        sums->values[sums->count + k] += large;
        sums->values[k] -= large;
    }
    sums->uncarried_rows %= ROWS_PER_CARRY;
}

void fixed_sums_finish(Comm comm, FixedSums *sums) {
    fixed_sums_carry(sums, ROWS_PER_CARRY);
    comm_reduce_all(comm, sums->values, length_of(sums), MPI_DOUBLE, MPI_SUM);
    for (int64_t k = 0; k < sums->count; k++) {
        sums->values[k] += sums->values[sums->count + k];
        sums->values[k] += sums->remainders ? sums->remainders[k] : 0;
    }
}
