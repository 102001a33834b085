// The landmark method's passes over the rows. With a_i = (k(Z, x_i), 1), each makes a_i for a tile
// of rows at a time and drops it, so no n × r matrix is stored. All are collective.
#pragma once

#include "kmm/problem.h"
#include "mmd/landmarks.h"

// β(x) = offset + Σ coefficients[l] k(x, points[l]), before clipping.
typedef struct {
    Bandwidths bandwidths;
    int count, width;
    float *points;
    double *coefficients, offset;
} LandmarkModel;

extern const WeightModelType landmark_model_type;

// Where a row's unclipped weight lies.
enum { ROW_AT_ZERO, ROW_FREE, ROW_AT_BOUND };

static inline uint8_t row_side(double unclipped, double bound) {
    return unclipped < 0 ? ROW_AT_ZERO : unclipped > bound ? ROW_AT_BOUND : ROW_FREE;
}

// The sums over training rows that Newton's method needs, with size = r + 1. `counted` starts as
// ROW_AT_ZERO, which adds nothing.
typedef struct {
    // [size][size] Σ w a aᵀ over free rows (lower triangle), then [size] Σ w a at the bound
    double *values;
    uint8_t *counted; // the side of each of this rank's rows that the sums reflect
} RowSums;

typedef struct LandmarkPasses LandmarkPasses;

Status landmark_passes_create(const Task *task, const Landmarks *landmarks, Arena *arena,
                              LandmarkPasses **passes);

// Adds Σ w a over the test rows to sum[size], going on from `next_slice`.
Status landmark_sum_test_rows(LandmarkPasses *passes, int64_t *next_slice, double *sum);

// Brings the sums up to date, visiting only the rows that changed side. The number of Newton steps
// so far places this pass and the next in the progress of the solve.
Status landmark_update_row_sums(LandmarkPasses *passes, int64_t steps, const double *unclipped,
                                RowSums row_sums);

// products[i] = a_i · direction, for this rank's training rows.
Status landmark_products(LandmarkPasses *passes, int64_t steps, const double *direction,
                         double *products);

// The same, and in the same pass sum[size] = Σ β a for the weights a full step along the direction.
Status landmark_full_step(LandmarkPasses *passes, int64_t steps, const double *direction,
                          const double *unclipped, double *products, double *sum);

// Adds Σ factors[i] a_i to sum[size], visiting only the rows whose factor is not 0.
void landmark_add_rows(LandmarkPasses *passes, const double *factors, double *sum);

// An odd number of cache lines, so that the rows of a tile do not compete for the same places.
static inline int64_t landmark_tile_stride(int64_t r) {
    return round_up(r, 16) | 16;
}

// Local. landmark_products for the rows from `first` to `end`; `tile` has room for
// LANDMARK_TILE_ROWS strides.
enum { LANDMARK_TILE_ROWS = 256 };
void landmark_multiply(Kernel *kernel, const PackedPoints *landmarks, const RowMatrix *matrix,
                       int64_t first, int64_t end, const double *coefficients, double offset,
                       float *tile, double *products);
