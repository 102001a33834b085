// How far rows are from their nearest neighbours, by brute force, for samples of a few thousand.
#pragma once

#include "comm/partition.h"
#include "kernel/kernel.h"

typedef struct {
    Kernel *kernel;
    float *distances;
} Neighbours;

// For rows like those of `table`, and at most `max_pairs` pairs at a time. Check arena_status
// afterwards.
Neighbours neighbours_create(Arena *arena, const RowMatrix *table, int64_t max_pairs);

// Lowers each nearest[i] to the squared distance from x_i to its nearest row of y. When x and y are
// one array, a row is not its own neighbour.
void neighbours_find(Neighbours neighbours, Points x, Points y, double *nearest);

// The same among the rows of x, where no row of its own cluster is a row's neighbour. `clusters`
// may be NULL.
void neighbours_find_among(Neighbours neighbours, Points x, const uint32_t *clusters,
                           double *nearest);
