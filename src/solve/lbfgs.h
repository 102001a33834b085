// The limited-memory BFGS direction. Sums run in one order, so ranks that hold the same vectors get
// the same bits.
#pragma once

enum { LBFGS_MAX_DEPTH = 16 };

typedef struct {
    int size, depth;
    double *s, *y; // [depth][size] rings of the latest changes of the point and of the gradient
    int count;     // pairs so far; setting it to 0 forgets them
} Lbfgs;

// In one order, which BLAS does not promise between CPUs.
static inline double ordered_dot(int size, const double *a, const double *b) {
    double sum = 0;
    for (int k = 0; k < size; k++)
        sum += a[k] * b[k];
    return sum;
}

// A pair without positive curvature is passed over.
void lbfgs_remember(Lbfgs *memory, const double *s, const double *y);

// Divides a vector by the first guess of the Hessian.
typedef void Precondition(const void *context, double *vector);

// The two-loop recursion. Returns the squared Newton decrement, −gradient · direction.
double lbfgs_direction(const Lbfgs *memory, const double *gradient, Precondition *precondition,
                       const void *context, double *direction);
