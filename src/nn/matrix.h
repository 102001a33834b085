// The three products of dense row-major matrices that layers need. Private to this module.
#pragma once

#include <cblas.h>
#include <stdint.h>

// c[m][n] = a[m][k] · b[k][n]
static inline void multiply(int64_t m, int64_t n, int64_t k, const float *a, const float *b,
                            float *c) {
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)m, (int)n, (int)k, 1, a, (int)k, b,
                (int)n, 0, c, (int)n);
}

// c[m][n] = a[m][k] · b[n][k]ᵀ
static inline void multiply_by_transpose(int64_t m, int64_t n, int64_t k, const float *a,
                                         const float *b, float *c) {
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)m, (int)n, (int)k, 1, a, (int)k, b,
                (int)k, 0, c, (int)n);
}

// c[m][n] = keep · c + a[k][m]ᵀ · b[k][n]
static inline void sum_outer_products(int64_t m, int64_t n, int64_t k, const float *a,
                                      const float *b, float keep, float *c) {
    cblas_sgemm(CblasRowMajor, CblasTrans, CblasNoTrans, (int)m, (int)n, (int)k, 1, a, (int)m, b,
                (int)n, keep, c, (int)n);
}
