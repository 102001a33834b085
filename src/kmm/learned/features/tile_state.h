// What a tile holds, for its loops and for the functions that make and load it.
#pragma once

#include "kmm/learned/features/tile.h"

typedef struct {
    _Alignas(64) float own_values[TILE_ROWS];
    int32_t bins[TILE_ROWS];
    float fractions[TILE_ROWS]; // of the way from one knot to the next
    float scores[TILE_ROWS];
    const float *values; // its own, or remembered ones
} VariableCells;

// out[i] = table[indices[i]]
typedef void LookUp(const float *table, int size, const int32_t *indices, int count, float *out);

typedef struct {
    const float *(*values)(Tile *, int);
    const float *(*block)(Tile *, TermKind);
    void (*expand)(Tile *, const Term *);
    void (*add_scores)(Tile *, const Term *, const float *, float *);
    void (*add_sums)(Tile *, const Term *, const double *, double *);
    LookUp *look_up;
} TileLoops;

// Something that is kept for the first of the remembered rows.
typedef struct {
    float *values;
    int64_t capacity, known; // rows
} Memory;

struct Tile {
    Nonzeros product;
    VariableCells cells[MAX_VARIABLES];
    bool has_values[MAX_VARIABLES], has_bins[MAX_VARIABLES], has_scores[MAX_VARIABLES];
    bool has_block[TERM_KINDS];
    bool has_indices; // the last product left some that are not 0
    float *blocks[TERM_KINDS];
    const LearnedKernel *kernel;
    const TileLoops *loops;
    Kernel *gaussian;
    PackedPoints landmarks;
    const float *features, *codes;
    int count, capacity;
    const void *remembered_rows;
    int64_t first_remembered; // the tile's place among them, or -1
    Memory gaussian_memory, variable_memories[MAX_VARIABLES];
};

// Those of the best instruction set.
const TileLoops *tile_loops_chosen(void);
