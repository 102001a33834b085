// Products of small float32 matrices. Unlike BLAS, it promises that a row of the result does not
// depend on the other rows, which keeps the number of ranks out of the answer. Local.
#pragma once

#include "base/isa.h"

#include <stdint.h>

enum { PRODUCT_ROWS = 4, PRODUCT_COLUMNS = 64 };

// c[i][j] = Σ over k < depth of a[i × row_step + k × depth_step] · b[k][j]. The rows and columns
// are rounded up to multiples of those above, for which the arrays must have room.
typedef struct {
    int rows, columns, depth;
    const float *a;
    int64_t row_step, depth_step;
    const float *b;
    float *c;
    int64_t stride; // of b and c
} Product;

void multiply(Isa isa, const Product *product);
