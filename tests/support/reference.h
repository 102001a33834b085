// The kernel straight from its definition, in float64.
#pragma once

#include "base/numbers.h"
#include "base/random.h"
#include "kernel/kernel.h"

#include <math.h>

static inline double reference_kernel(const Bandwidths *bandwidths, const float *x, const float *y,
                                      int width) {
    double distance = 0, sum = 0;
    for (int column = 0; column < width; column++)
        distance += square((double)x[column] - y[column]);
    for (int i = 0; i < bandwidths->count; i++)
        sum += exp(-distance / (2 * square(bandwidths->sigma[i])));
    return sum;
}

static inline float *normal_values(Arena *arena, Random *random, int64_t count, double mean) {
    float *values = ARENA_ARRAY(arena, float, count);
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)(mean + random_normal(random));
    return values;
}
