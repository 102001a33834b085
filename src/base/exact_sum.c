#include "base/exact_sum.h"

#include <math.h>

void exact_sum_carry(ExactSum *sum) {
    for (int i = 0; i + 1 < EXACT_SUM_LIMBS; i++) {
        sum->limbs[i + 1] += sum->limbs[i] >> 32;
        sum->limbs[i] &= 0xffffffff;
    }
    sum->uncarried_terms = 0;
}

double exact_sum_value(const ExactSum *sum) {
    ExactSum magnitude = *sum;
    exact_sum_carry(&magnitude);
    const int sign = magnitude.limbs[EXACT_SUM_LIMBS - 1] < 0 ? -1 : 1;
    for (int i = 0; i < EXACT_SUM_LIMBS; i++)
        magnitude.limbs[i] *= sign;
    exact_sum_carry(&magnitude);
    double value = 0;
    for (int i = 0; i < EXACT_SUM_LIMBS; i++)
        value += ldexp((double)magnitude.limbs[i], 32 * i - 1074);
    return sign * value;
}
