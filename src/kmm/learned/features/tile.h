// A learned kernel's raw features for a tile of rows. They are never stored for a table: a row has
// at most four that are not zero in a product term. What is computed for a row depends neither on
// the other rows nor on the instruction set, apart from the Gaussian term's own rounding.
#pragma once

#include "kmm/learned/features/kernel.h"
#include "stats/fixed_sum.h"

enum { TILE_ROWS = 256, MAX_NONZEROS = 4 };

static inline float clip_float(float value, float limit) {
    const float raised = value < -limit ? -limit : value;
    return raised > limit ? limit : raised;
}

typedef struct Tile Tile;

// The arena owns the result; check arena_status afterwards.
Tile *tile_create(Arena *arena, const LearnedKernel *kernel);
double tile_bytes(int width);

// For rows that are visited many times: keeps their Gaussian term's features once they are
// computed, as far as there is room. Check arena_status after reserving it.
void tile_reserve_memory(Tile *tile, int64_t rows, Arena *arena);
void tile_remember(Tile *tile, LearnedRows rows);

// Keeps the values of the first variables too, until a variable is forgotten because it changed.
void tile_reserve_variables(Tile *tile, int variable_count, int64_t rows, Arena *arena);
void tile_forget(Tile *tile, int variable);

// Takes the rows from `first` on, as many as fit, and returns their number.
int tile_load(Tile *tile, LearnedRows rows, int64_t first);

const float *tile_values(Tile *tile, int variable);

// A product term: row i has value[z][i] at the raw feature index[z][i], for z < count.
typedef struct {
    _Alignas(64) int32_t index[MAX_NONZEROS][TILE_ROWS];
    float value[MAX_NONZEROS][TILE_ROWS];
    int count;
} Nonzeros;

// Valid until the next call on the tile.
const Nonzeros *tile_product(Tile *tile, const Term *term);

// Any other term, as [rows][term_width].
const float *tile_block(Tile *tile, TermKind kind);

// scores[i] += Σ_k coefficients[k] · feature k of row i
void tile_add_scores(Tile *tile, const Term *term, const float *coefficients, float *scores);

// sums[k] += Σ_i fixed_point(weights[i] · feature k of row i)
void tile_add_sums(Tile *tile, const Term *term, const double *weights, double *sums);
