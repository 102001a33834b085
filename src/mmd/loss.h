// MMD² between two batches whose rows are spread over the ranks, with its gradient. Only pairs of
// rows within one block (blocks.h) count, so the cost is linear in the batch. The blocks do not
// depend on the ranks, so the result is that of one process. No matrix of pairs is stored.
#pragma once

#include "kernel/kernel.h"
#include "mmd/blocks.h"

typedef struct {
    Bandwidths bandwidths;
    int width;
    int split; // above 0: the product of the kernels on columns [0, split) and [split, width)
    bool unbiased;
    int64_t max_x, max_y; // global rows in a batch
} MmdLossOptions;

typedef struct MmdLoss MmdLoss;

// Collective. The arena owns the result.
Status mmd_loss_create(Comm comm, Arena *arena, const MmdLossOptions *options, MmdLoss **loss);

// Collective. Returns this rank's term of MMD², for the caller to sum with whatever else it sends.
//
// Each of the three means is over the pairs of all blocks together, and a pair weighs the product
// of its rows' weights. So a block counts by its weight, and may have none. The unbiased form
// leaves out the pairs of a row with itself, unless no other pair of that side has weight. If no
// pair across the sides has weight, MMD² is 0. NaN in gives a NaN sum.
double mmd_loss_evaluate(MmdLoss *loss, MmdSide x, MmdSide y);
