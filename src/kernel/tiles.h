// What the engine asks of each instruction set. A tile pairs a panel, whose points lie across the
// vector lanes, with TILE_ROWS points of a strip, whose coordinates are broadcast.
#pragma once

#include "kernel/kernel.h"

#include <stdbool.h>

enum { TILE_ROWS = 6, WIDEST_PANEL = 64 };

// One exponential: 2^(scale · h) for h = −½‖x − y‖². Halving σ raises it to the fourth power, so a
// term also serves σ/2 where the mixture has it. Longer chains would lose float32 accuracy.
typedef struct {
    float scale; // log2(e) / σ²
    float slope; // 1 / σ²
    bool has_half;
} Exponential;

typedef struct {
    int count;
    Exponential terms[MAX_BANDWIDTHS];
} Mixture;

typedef struct {
    const float *values;
    float offset; // −½‖x‖²
    float weight;
    int index;
} StripRow;

// Rows near the origin come first, and use h = x·y − ½‖x‖² − ½‖y‖². That would lose the digits of
// far rows, which use differences. Both runs are padded to TILE_ROWS with copies of weight 0.
typedef struct {
    StripRow *rows;
    int near_count, count;
    int width, numbers; // the coordinates after the numbers are codes
} Strip;

// A panel is [width + 1][lanes]: the coordinates, then −½‖x‖².
typedef struct {
    int lanes;
    // sums[lane] += Σ_row weight · k
    void (*sums)(const Mixture *mixture, const float *panel, const Strip *strip, double *sums);
    // out[row.index * stride + lane] = k, for the first `used` lanes
    void (*matrix)(const Mixture *mixture, const float *panel, int used, const Strip *strip,
                   float *out, int64_t stride);
    // The same for ‖x − y‖²
    void (*distances)(const float *panel, int used, const Strip *strip, float *out, int64_t stride);
    // As sums, and gradient[column][lane] = Σ_row weight · ∂k/∂lane's point
    void (*gradient)(const Mixture *mixture, int split, const float *panel, const Strip *strip,
                     double *sums, float *gradient);
} Tiles;

extern const Tiles tiles_portable, tiles_avx2, tiles_avx512;
