// MMD² between two batches whose rows are spread over the ranks, with its gradient. Each rank sums
// its own rows against the whole batch, so the result is that of one process, and no matrix of
// pairs is stored.
#pragma once

#include "comm/partition.h"
#include "kernel/kernel.h"

typedef struct {
    Bandwidths bandwidths;
    int width;
    int split; // above 0: the product of the kernels on columns [0, split) and [split, width)
    bool unbiased;
    int64_t max_x, max_y; // global rows in a batch
} MmdLossOptions;

// This rank's rows, under range_of_rank, of one side of the batch.
typedef struct {
    int64_t total;
    const float *values;  // [rows][width]
    const float *weights; // [rows], of any scale; NULL for equal ones
    float *gradient; // [rows][width], overwritten with ∂MMD²/∂values; NULL when not wanted
} MmdSide;

typedef struct MmdLoss MmdLoss;

// Collective. The arena owns the result.
Status mmd_loss_create(Comm comm, Arena *arena, const MmdLossOptions *options, MmdLoss **loss);

// Collective. With weights, each mean over pairs is a weighted one. The unbiased form leaves out
// the pairs of a row with itself, unless only one row of that side has weight. A side with no
// rows or no weight gives 0. NaN in gives NaN out.
double mmd_loss_evaluate(MmdLoss *loss, MmdSide x, MmdSide y);
