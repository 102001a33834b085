// Landmarks: a few rows whose kernel functions nearly span those of all rows. With Z the landmarks,
// L Lᵀ = K_zz + δI and k_x = k(Z, x), the Nyström features are φ(x) = L⁻¹ k_x, and
// k(x, y) ≈ φ(x)·φ(y). Functions that return a Status are collective.
#pragma once

#include "job/job.h"
#include "kernel/kernel.h"

enum { MAX_LANDMARKS = 32768 };

// The same on all ranks.
typedef struct {
    Bandwidths bandwidths;
    int count, width;
    float *points;  // [count][width]
    double *gram;   // [count][count]: K_zz + δI, where δ makes it safely positive definite
    double *factor; // [count][count]: L, row-major, with zeros above the diagonal
} Landmarks;

// Draws up to `wanted` rows of both tables, each with odds that grow with its distance from those
// before it. There are fewer when the tables have few different rows. The arena owns the arrays.
Status landmarks_choose(Comm comm, const RowMatrix *train, const RowMatrix *test,
                        const Bandwidths *bandwidths, int wanted, uint64_t seed, Arena *arena,
                        Landmarks *landmarks);

// Bytes that landmarks_choose and landmarks_coverage need on a rank, for `rows` rows in both
// tables.
double landmarks_bytes(double wanted, double rows, int width);

// The mean of ‖φ(x)‖² / k(x, x) over a sample of each table: 1 when the landmarks lose nothing.
Status landmarks_coverage(Comm comm, const Landmarks *landmarks, const RowMatrix *train,
                          const RowMatrix *test, uint64_t seed, double *train_coverage,
                          double *test_coverage);
