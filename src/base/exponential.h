// An exponential and a logarithm that vectorise, and have the same bits under every instruction
// set.
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

// To float32 accuracy, within ±87. exp(x) = 2^n exp(r), with |r| ≤ ½ ln 2 and Taylor's series for
// exp(r).
static inline float exponential(float x) {
    const float n = (x * (float)M_LOG2E + 0x1.8p23F) - 0x1.8p23F;
    const float r = (x - n * 0.693359375F) + n * 2.12194440e-4F;
    const float tail = 1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720 + r * (1.0F / 5040)));
    const int32_t bits = ((int32_t)n + 127) << 23;
    float power;
    memcpy(&power, &bits, sizeof power);
    return power * (1 + r * (1 + r * (0.5F + r * (1.0F / 6 + r * tail))));
}

// log(1 + x) for x in [0, 1], by the series of 2 artanh(x / (2 + x)).
static inline float log_1_plus(float x) {
    const float z = x / (2 + x), s = z * z;
    const float tail = 1.0F / 7 + s * (1.0F / 9 + s * (1.0F / 11 + s * (1.0F / 13)));
    return 2 * z * (1 + s * (1.0F / 3 + s * (1.0F / 5 + s * tail)));
}
