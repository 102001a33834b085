// Sums that have the same bits however the rows are shared out, because each term is first rounded
// to a fixed step. They cost little more than plain sums; base/exact_sum.h rounds nothing.
#pragma once

#include "base/arena.h"
#include "base/numbers.h"
#include "comm/comm.h"

// In integers: add up fixed_steps(term, scale), and divide by the scale.

// The finest power of two at which so many terms, none above `largest`, cannot overflow.
static inline double fixed_scale(double largest, double terms) {
    return exp2(clip(62 - ceil(log2(largest * terms)), -1000, 1000));
}

static inline int64_t fixed_steps(double term, double scale) {
    return llrint(term * scale);
}

// In doubles, for loops that must vectorise. Terms should be scaled to stay below FIXED_MAX_TERM.

static const double FIXED_MAX_TERM = 0x1p15;

// The nearest multiple of 2^-24. Sums of such numbers are exact, in any order, up to 2^29.
static inline double fixed_point(double term) {
    return (term + 0x1.8p28) - 0x1.8p28;
}

// What that leaves out, to a multiple of 2^-48. Sums of 2^30 of these are exact.
static inline double fixed_remainder(double term) {
    return (term - fixed_point(term) + 0x1.8p4) - 0x1.8p4;
}

// Sums over all ranks' rows. What is large moves to a second part before anything can be rounded.
typedef struct {
    int64_t count, uncarried_rows;
    double *values;     // [count] of fixed_point terms, and then their large parts
    double *remainders; // [count] of fixed_remainder terms; NULL unless the sums are fine
} FixedSums;

// Check arena_status afterwards.
FixedSums fixed_sums_alloc(Arena *arena, int64_t count, bool is_fine);
void fixed_sums_clear(FixedSums *sums);

// Only for fine sums.
static inline void fixed_sums_add(FixedSums sums, int64_t k, double term) {
    sums.values[k] += fixed_point(term);
    sums.remainders[k] += fixed_remainder(term);
}

void fixed_sums_add_all(FixedSums *sums, int64_t k, const double *terms, int count);

// Call it after adding the terms of so many rows, at most 4,096.
void fixed_sums_carry(FixedSums *sums, int64_t rows);

// Collective. Leaves the totals in values[0..count).
void fixed_sums_finish(Comm comm, FixedSums *sums);
