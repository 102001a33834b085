// 6 × 64 tiles: 24 of the 32 registers accumulate.
#include "kernel/tiles.h"

#if defined(__x86_64__)
#include <immintrin.h>

typedef __m512 Vector;
enum { VECTOR_LANES = 16, PANEL_VECTORS = 4 };
#define TARGET TARGET_AVX512
#define TILES_NAME tiles_avx512

#define multiply_add _mm512_fmadd_ps
#define minimum _mm512_min_ps
#define maximum _mm512_max_ps
#define times_power_of_two _mm512_scalef_ps

TARGET static inline Vector nearest_integer(Vector t) {
    return _mm512_roundscale_ps(t, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

TARGET static inline Vector zero_if_below(Vector value, Vector limit) {
    return _mm512_maskz_mov_ps(_mm512_cmp_ps_mask(value, limit, _CMP_GE_OQ), value);
}

TARGET static inline Vector less_one_if_unequal(Vector value, Vector a, Vector b) {
    return _mm512_mask_sub_ps(value, _mm512_cmp_ps_mask(a, b, _CMP_NEQ_OQ), value,
                              _mm512_set1_ps(1));
}

#include "kernel/tiles_body.h"
#endif
