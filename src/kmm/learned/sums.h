// Sums over all ranks' rows that have the same bits however the rows are shared out. Each term is
// a fixed_point number, and what is large moves to a second part before anything can be rounded.
#pragma once

#include "comm/comm.h"
#include "kmm/learned/features/tile.h"

#include <string.h>

typedef struct {
    int64_t count, uncarried_rows;
    double *values; // [count], and then their large parts
} FixedSums;

static inline FixedSums fixed_sums_alloc(Arena *arena, int64_t count) {
    return (FixedSums){.count = count, .values = ARENA_ARRAY(arena, double, 2 * count)};
}

static inline void fixed_sums_clear(FixedSums *sums) {
    memset(sums->values, 0, 2 * sums->count * sizeof(double));
}

// Call it after adding the terms of so many rows.
static inline void fixed_sums_carry(FixedSums *sums, int64_t rows) {
    enum { ROWS_PER_CARRY = 4096 };
    sums->uncarried_rows += rows;
    for (int64_t k = 0; k < sums->count && sums->uncarried_rows >= ROWS_PER_CARRY; k++) {
        const double large = rint(sums->values[k]);
        sums->values[sums->count + k] += large;
        sums->values[k] -= large;
    }
    sums->uncarried_rows %= ROWS_PER_CARRY;
}

// Collective. Leaves the totals in values[0..count).
static inline void fixed_sums_finish(Comm comm, FixedSums *sums) {
    fixed_sums_carry(sums, INT32_MAX);
    comm_reduce_all(comm, sums->values, 2 * sums->count, MPI_DOUBLE, MPI_SUM);
    for (int64_t k = 0; k < sums->count; k++)
        sums->values[k] += sums->values[sums->count + k];
}
