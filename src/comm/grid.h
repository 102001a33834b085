// Symmetric float64 matrices dealt out in square blocks over a 2-D grid of all the ranks, for
// ScaLAPACK. Vectors are small beside them, so every rank holds each one whole.
#pragma once

#include "comm/partition.h"

// How the indices of one dimension are dealt to the grid's rows, or to its columns.
typedef struct {
    int block, parts, part;
    int count; // indices that this rank holds; may be 0
} Axis;

static inline int axis_global(Axis axis, int local) {
    return (local / axis.block * axis.parts + axis.part) * axis.block + local % axis.block;
}

// How many of this rank's indices lie below a global one.
static inline int axis_count_below(Axis axis, int global) {
    const int cycle = axis.block * axis.parts, rest = global % cycle - axis.part * axis.block;
    return global / cycle * axis.block + (int)max_i64(min_i64(rest, axis.block), 0);
}

// Declare as `SCOPED(grid_close) Grid grid = {0};`. A matrix on it is an array of grid_cells
// doubles, in which local row i of local column j is at i + j × stride. Only the cells on and
// below the global diagonal count.
typedef struct {
    Comm comm;
    int order, stride;
    Axis rows, columns;
    bool is_open;
    int handle, context;
    double *pieces[2]; // this rank's rows of two vectors
    Arena arena;
} Grid;

// Local. The layout alone, for planning memory.
Grid grid_plan(Comm comm, int order);

static inline int64_t grid_cells(const Grid *grid) {
    return (int64_t)grid->stride * grid->columns.count;
}

// Local. What ScaLAPACK allocates for itself during a factorisation, generously.
double grid_workspace_bytes(const Grid *grid);

// The functions below are collective.

Status grid_open(Comm comm, int order, Grid *grid);
void grid_close(Grid *grid);

// Replaces the matrix by its Cholesky factor. False if it is not positive definite.
bool grid_factor(const Grid *grid, double *matrix);

// vector ← (L Lᵀ)⁻¹ vector
void grid_solve(const Grid *grid, const double *factor, double *vector);

// product ← matrix × vector
void grid_multiply(const Grid *grid, const double *matrix, const double *vector, double *product);
