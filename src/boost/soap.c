#include "boost/soap.h"

#include "boost/product.h"

#include <string.h>

// After the early steps, only every so many feed the scatters, and turn the bases.
enum { EARLY_STEPS = 8, SCATTER_STEPS = 2, TURNING_STEPS = 16 };

static const float MOMENTUM_SPEED = 0.2F, SQUARES_SPEED = 0.02F, SCATTER_SPEED = 0.02F;

// Of the trace. It keeps directions without a gradient apart from the others.
static const float RIDGE = 1e-5F;

// c = aᵀb, where a and b have `depth` rows, and c has `rows`.
static void cross(Isa isa, int rows, int depth, const float *a, const float *b, float *c) {
    multiply(isa, &(Product){rows, UNITS, depth, a, 1, UNITS, b, c, UNITS});
}

// c = leftᵀ a right, which may be in a's place.
static void rotate(Isa isa, int rows, const float *left, const float *a, const float *right,
                   float *c) {
    _Alignas(64) Square half, whole;
    cross(isa, UNITS, rows, a, left, half);
    cross(isa, rows, UNITS, half, right, whole);
    memcpy(c, whole, sizeof(float) * rows * UNITS);
}

// The columns beyond `rows` become 0.
static void transpose(int rows, const float *a, float *c) {
    if (rows < UNITS)
        memset(c, 0, sizeof(Square));
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < UNITS; j++)
            c[j * UNITS + i] = a[i * UNITS + j];
}

ISA_BODY void follow(int count, float speed, const float *target, float *values) {
#pragma omp simd
    for (int k = 0; k < count; k++)
        values[k] += speed * (target[k] - values[k]);
}

// One power iteration, with Gram and Schmidt's orthogonalisation.
ISA_BODY void turn_basis(Isa isa, int size, const float *scatter, float *basis, float *inverse) {
    _Alignas(64) Square turned;
    cross(isa, size, size, basis, scatter, turned);
    float trace = 1e-30F;
    for (int i = 0; i < size; i++)
        trace += scatter[i * UNITS + i];
    const float scale = 1 / trace;
#pragma omp simd
    for (int k = 0; k < size * UNITS; k++)
        inverse[k] = turned[k] * scale + RIDGE * inverse[k];
    for (float *row = inverse, *end = row + (int64_t)size * UNITS; row < end; row += UNITS) {
        const float factor = 1 / sqrtf(unit_dot(row, row) + 1e-30F);
        for (int j = 0; j < UNITS; j++)
            row[j] *= factor;
        for (float *later = row + UNITS; later < end; later += UNITS) {
            const float along = unit_dot(row, later);
#pragma omp simd
            for (int j = 0; j < UNITS; j++)
                later[j] -= along * row[j];
        }
    }
    transpose(size, inverse, basis);
}

ISA_BODY void take_step(Isa isa, Soap *soap, int64_t t, float epsilon, int rows, float *gradient) {
    const int sizes[] = {rows, UNITS};
    const SoapSide *left = &soap->sides[0], *right = &soap->sides[1];
    for (int s = 0; s < 2 && t == 1; s++)
        for (int i = 0; i < sizes[s]; i++)
            soap->sides[s].basis[i * UNITS + i] = soap->sides[s].inverse[i * UNITS + i] = 1;
    if (t <= EARLY_STEPS || t % SCATTER_STEPS == 0) {
        _Alignas(64) Square transposed, product;
        transpose(rows, gradient, transposed);
        for (int s = 0; s < 2; s++) {
            const float *factor = s ? gradient : transposed;
            cross(isa, sizes[s], sizes[1 - s], factor, factor, product);
            follow(sizes[s] * UNITS, SCATTER_SPEED, product, soap->sides[s].scatter);
        }
    }
    if (t <= EARLY_STEPS || t % TURNING_STEPS == 0) {
        rotate(isa, rows, left->inverse, soap->momentum, right->inverse, soap->momentum);
        for (int s = 0; s < 2; s++)
            turn_basis(isa, sizes[s], soap->sides[s].scatter, soap->sides[s].basis,
                       soap->sides[s].inverse);
        rotate(isa, rows, left->basis, soap->momentum, right->basis, soap->momentum);
    }
    rotate(isa, rows, left->basis, gradient, right->basis, gradient);
    // Both moments start at 0.
    const float of_momentum = (float)(1 / (1 - pow(1 - MOMENTUM_SPEED, (double)t))),
                of_squares = (float)(1 / (1 - pow(1 - SQUARES_SPEED, (double)t)));
    float *momentum = soap->momentum, *squares = soap->squares;
#pragma omp simd
    for (int k = 0; k < rows * UNITS; k++) {
        momentum[k] += MOMENTUM_SPEED * (gradient[k] - momentum[k]);
        squares[k] += SQUARES_SPEED * (gradient[k] * gradient[k] - squares[k]);
        gradient[k] = momentum[k] * of_momentum / (sqrtf(squares[k] * of_squares) + epsilon);
    }
    rotate(isa, rows, left->inverse, gradient, right->inverse, gradient);
}

ISA_VARIANTS(take_step, (Isa isa, Soap *soap, int64_t t, float epsilon, int rows, float *gradient),
             (isa, soap, t, epsilon, rows, gradient))

void soap_step(Isa isa, Soap *soap, int64_t t, float epsilon, int rows, float *gradient) {
    ISA_VARIANT(isa, take_step)(isa, soap, t, epsilon, rows, gradient);
}
