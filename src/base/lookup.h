// Looking up 16 places at once in a table that fits in a few registers.
#pragma once

#include "base/isa.h"

#if defined(__x86_64__)
#include <immintrin.h>

TARGET_AVX512 static inline __m512 one_of_32(const float *table, __m512i place) {
    return _mm512_permutex2var_ps(_mm512_loadu_ps(table), place, _mm512_loadu_ps(table + 16));
}

TARGET_AVX512 static inline __m512 one_of_64(const float *table, __m512i place) {
    return _mm512_mask_mov_ps(one_of_32(table, place),
                              _mm512_test_epi32_mask(place, _mm512_set1_epi32(32)),
                              one_of_32(table + 32, place));
}
#endif
