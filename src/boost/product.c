#include "boost/product.h"

// A block of PRODUCT_ROWS × VECTORS sums stays in registers.
// NOLINTBEGIN(bugprone-macro-parentheses): TARGET is an attribute.
#define DEFINE_MULTIPLY(isa, TARGET, LANES, VECTORS, multiply_add)                                 \
    TARGET static void multiply_##isa(const Product *p) {                                          \
        typedef float Vector __attribute__((vector_size(4 * (LANES)), may_alias, aligned(4)));     \
        const int64_t stride = p->stride, row_step = p->row_step, depth_step = p->depth_step;      \
        for (int64_t j = 0; j < p->columns; j += (int64_t)(LANES) * (VECTORS)) {                   \
            for (int64_t i = 0; i < p->rows; i += PRODUCT_ROWS) {                                  \
                Vector sums[PRODUCT_ROWS][VECTORS] = {0};                                          \
                const float *a = p->a + i * row_step, *b = p->b + j;                               \
                for (int k = p->depth; k > 0; k--, a += depth_step, b += stride)                   \
                    _Pragma("GCC unroll 4") for (int r = 0; r < PRODUCT_ROWS; r++)                 \
                        _Pragma("GCC unroll 4") for (int v = 0; v < (VECTORS); v++) sums[r][v] =   \
                            multiply_add(a[r * row_step] - (Vector){0}, ((const Vector *)b)[v],    \
                                         sums[r][v]);                                              \
                _Pragma("GCC unroll 4") for (int r = 0; r < PRODUCT_ROWS; r++)                     \
                    _Pragma("GCC unroll 4") for (int v = 0; v < (VECTORS); v++)(                   \
                        (Vector *)(p->c + (i + r) * stride + j))[v] = sums[r][v];                  \
            }                                                                                      \
        }                                                                                          \
    }
// NOLINTEND(bugprone-macro-parentheses)

#define UNFUSED(a, b, c) ((a) * (b) + (c))
DEFINE_MULTIPLY(portable, , 4, 2, UNFUSED)

#if defined(__x86_64__)
#include <immintrin.h>

DEFINE_MULTIPLY(avx2, TARGET_AVX2, 8, 2, _mm256_fmadd_ps)
DEFINE_MULTIPLY(avx512, TARGET_AVX512, 16, 4, _mm512_fmadd_ps)
#endif

void multiply(Isa isa, const Product *product) {
    ISA_VARIANT(isa, multiply)(product);
}
