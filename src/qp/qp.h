// The quadratic program of Kernel Mean Matching, on one rank, with a stored Gram matrix:
//
//     minimise   ½ βᵀKβ − κᵀβ + (λ/2) Σ (βᵢ − wᵢ)² / wᵢ
//     subject to 0 ≤ βᵢ ≤ B wᵢ,  min_sum ≤ Σβᵢ ≤ max_sum
//
// The wᵢ are the rows' own weights: row i then acts as wᵢ equal rows, which share βᵢ.
//
// A slack variable with no cost carries the band, so every step moves weight from one variable to
// another. The KKT residual is the most that such a move could gain per unit: the largest gradient
// among variables that can fall, less the smallest among those that can rise.
#pragma once

#include "base/arena.h"

#include <stdbool.h>

typedef struct {
    int size;
    const double *kappa;
    double ridge, bound, min_sum, max_sum;
    double tolerance; // on the KKT residual
    int64_t max_steps;
    const double *base; // w; NULL for ones
} QpProblem;

// The ridge's gradient at a weight. A row whose own weight is 0 cannot move, so any value serves.
static inline double ridge_gradient(double ridge, double beta, double base) {
    return base > 0 ? ridge * (beta / base - 1) : 0;
}

typedef struct {
    bool converged;
    double residual;
    int64_t steps;
} QpOutcome;

// Holds the Gram matrix and all scratch space for problems of up to `capacity` variables.
typedef struct QpSolver QpSolver;

// The arena owns the result; check arena_status afterwards.
QpSolver *qp_create(Arena *arena, int capacity);
double qp_bytes(double capacity);

// Where the caller writes K: entry (i, j) is at i * stride + j. It serves any number of solves.
float *qp_gram(QpSolver *solver, int size, int64_t *stride);

// Optional, after qp_gram: where the caller adds up the rows of K while it has them in cache. They
// spare a solve that starts from ones a pass over K, and need only float32's accuracy.
double *qp_row_sums(QpSolver *solver, int size);

// product = Kβ, in float64.
void qp_multiply(QpSolver *solver, int size, const double *beta, double *product);

// `beta` comes in as a feasible start, and goes out feasible. The result depends on nothing but
// the arguments, K and its row sums: not on earlier solves, nor on the instruction set.
QpOutcome qp_solve(QpSolver *solver, const QpProblem *problem, double *beta);
