// A sum over a table's rows that can stop, and go on with another number of ranks. It is cut into
// slices of about a second's work. A slice is every so many tiles of the table, so it is spread
// over the ranks, and is the same rows on any number of them. A step takes as many slices as there
// are ranks.
#pragma once

#include "job/job.h"

typedef struct {
    RowRange rows;
    int tile_rows;
    double flops_per_row;
    double from, span; // its part of the phase
    int64_t sum_count;
    void *context;
    // Adds `count` of this rank's rows, from its own row `first` on.
    void (*add)(void *context, int64_t first, int64_t count, double *sums);
} Sweep;

// Slices that hold this much work on one rank.
static inline int64_t sweep_slices(double flops) {
    return 1 + (int64_t)(flops / 5e10);
}

// Collective. Adds the slices from `next_slice` on to `sums`, on every rank. The caller keeps both.
Status sweep_run(Job *job, const Sweep *sweep, int64_t *next_slice, double *sums);
