// A batch of two sides, cut into blocks by global position, and the exchange that gives a rank the
// whole of each block in which it holds rows. Only ranks that share a block send each other rows.
//
// The longer side is cut evenly into as many blocks as give each at least BLOCK_ROWS rows, so none
// has twice that. The shorter side is cut among the same blocks, or among the first of them if that
// would leave each too few rows to form pairs.
#pragma once

#include "comm/partition.h"

enum { BLOCK_ROWS = 256, MAX_BLOCK_ROWS = 2 * BLOCK_ROWS, MIN_BLOCK_ROWS = 16 };

// This rank's rows, under range_of_rank, of one side of the batch.
typedef struct {
    int64_t total;
    const float *values;  // [rows][width]
    const float *weights; // [rows], of any scale; NULL for equal ones
    float *gradient; // [rows][width], overwritten with ∂MMD²/∂values; NULL when not wanted
} MmdSide;

typedef struct {
    int64_t first, count;         // its rows in the block
    int64_t own_first, own_count; // this rank's among them, counted as `first` is
    int64_t own_at;               // where those are in this rank's MmdSide
} BlockSide;

// A copy of a block's rows, those of side 0 first.
typedef struct {
    int64_t number;
    BlockSide sides[2];
    float *values, *weights;
} Block;

typedef struct BlockExchange BlockExchange;

// Local. For batches of up to so many global rows. The arena owns the result; check arena_status
// afterwards.
BlockExchange *block_exchange_create(Comm comm, Arena *arena, int width, int64_t max_x,
                                     int64_t max_y);

// Collective. Returns how many blocks this rank holds rows of. They last until the next call, and
// the caller may change them.
int64_t blocks_gather(BlockExchange *exchange, const MmdSide sides[2], Block **blocks);
