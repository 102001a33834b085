// 6 × 16 tiles: 12 of the 16 registers accumulate.
#include "kernel/tiles.h"

#if defined(__x86_64__)
#include <immintrin.h>

typedef __m256 Vector;
enum { VECTOR_LANES = 8, PANEL_VECTORS = 2 };
#define TARGET TARGET_AVX2
#define TILES_NAME tiles_avx2

#define multiply_add _mm256_fmadd_ps
#define minimum _mm256_min_ps
#define maximum _mm256_max_ps

TARGET static inline Vector nearest_integer(Vector t) {
    return _mm256_round_ps(t, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

TARGET static inline Vector times_power_of_two(Vector value, Vector power) {
    const __m256i exponent = _mm256_slli_epi32(_mm256_cvtps_epi32(power), 23);
    return _mm256_castsi256_ps(_mm256_add_epi32(_mm256_castps_si256(value), exponent));
}

TARGET static inline Vector zero_if_below(Vector value, Vector limit) {
    return _mm256_and_ps(_mm256_cmp_ps(value, limit, _CMP_GE_OQ), value);
}

TARGET static inline Vector less_one_if_unequal(Vector value, Vector a, Vector b) {
    return value - _mm256_and_ps(_mm256_cmp_ps(a, b, _CMP_NEQ_OQ), _mm256_set1_ps(1));
}

#include "kernel/tiles_body.h"
#endif
