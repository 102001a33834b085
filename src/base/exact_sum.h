// A sum of finite doubles with no rounding, so the order of the terms cannot change it.
#pragma once

#include <stdint.h>
#include <string.h>

// Limb i counts units of 2^(32 i - 1074).
enum { EXACT_SUM_LIMBS = 67 };

// Starts zeroed. Two sums are added by adding all their fields, once each has been carried.
typedef struct {
    int64_t limbs[EXACT_SUM_LIMBS];
    int64_t uncarried_terms;
} ExactSum;

void exact_sum_carry(ExactSum *sum);
double exact_sum_value(const ExactSum *sum);

static inline void exact_sum_add(ExactSum *sum, double term) {
    int64_t bits;
    memcpy(&bits, &term, sizeof bits);
    const int exponent = (int)(bits >> 52) & 0x7ff, normal = exponent != 0;
    const int position = exponent - normal, shift = position % 32;
    const uint64_t mantissa = (bits & 0xfffffffffffff) | (uint64_t)normal << 52;
    const int64_t sign = bits < 0 ? -1 : 1;
    sum->limbs[position / 32] += sign * (int64_t)(uint32_t)(mantissa << shift);
    sum->limbs[position / 32 + 1] += sign * (int64_t)(mantissa >> (32 - shift));
    // A term adds less than 2^52 to a limb.
    if (++sum->uncarried_terms >= 1024)
        exact_sum_carry(sum);
}
