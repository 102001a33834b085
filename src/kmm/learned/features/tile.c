#include "kmm/learned/features/tile_state.h"

#include <string.h>

// Wide rows get shorter tiles, which stay in the second-level cache.
static int tile_capacity(int width) {
    return (int)clip(32768.0 / padded(width), 8, TILE_ROWS);
}

double tile_bytes(int width) {
    return (double)sizeof(Tile) +
           4.0 * (2 * tile_capacity(width) + 2 * LEARNED_LANDMARKS) * padded(width);
}

Tile *tile_create(Arena *arena, const LearnedKernel *kernel) {
    Tile *tile = ARENA_ARRAY(arena, Tile, 1);
    if (!tile)
        return NULL;
    tile->kernel = kernel;
    tile->capacity = tile_capacity(kernel->width);
    const int64_t cells = (int64_t)tile->capacity * padded(kernel->width);
    tile->blocks[TERM_PLAIN] = ARENA_ARRAY(arena, float, cells);
    tile->blocks[TERM_BUMPS] = ARENA_ARRAY(arena, float, cells);
    tile->blocks[TERM_GAUSSIAN] = arena_alloc(arena, TILE_ROWS, LEARNED_LANDMARKS * sizeof(float));
    tile->gaussian = kernel_create(arena, &kernel->bandwidths, kernel->width);
    tile->landmarks = kernel_packed_alloc(arena, LEARNED_LANDMARKS, kernel->width);
    tile->landmarks.count = 0;
    tile->loops = tile_loops_chosen();
    return tile;
}

void tile_reserve_memory(Tile *tile, int64_t rows, Arena *arena) {
    tile->gaussian_memory =
        (Memory){arena_alloc(arena, rows, LEARNED_LANDMARKS * sizeof(float)), .capacity = rows};
}

void tile_reserve_variables(Tile *tile, int variable_count, int64_t rows, Arena *arena) {
    rows = round_up(rows, TILE_ROWS);
    float *values = arena_alloc(arena, rows, variable_count * sizeof(float));
    for (int j = 0; j < variable_count && values; j++)
        tile->variable_memories[j] = (Memory){values + j * rows, .capacity = rows};
}

void tile_forget(Tile *tile, int variable) {
    tile->variable_memories[variable].known = 0;
}

static const void *identity_of(LearnedRows rows) {
    return rows.table ? (const void *)rows.table : rows.features;
}

void tile_remember(Tile *tile, LearnedRows rows) {
    tile->remembered_rows = identity_of(rows);
    tile->gaussian_memory.known = 0;
    for (int j = 0; j < MAX_VARIABLES; j++)
        tile_forget(tile, j);
}

int tile_load(Tile *tile, LearnedRows rows, int64_t first) {
    tile->first_remembered = identity_of(rows) == tile->remembered_rows ? first : -1;
    tile->count = (int)min_i64(tile->capacity, rows.count - first);
    tile->features = learned_features(rows, tile->kernel->width, first, tile->count);
    if (tile->kernel->code_width > 0)
        tile->codes = rows.table ? matrix_codes(rows.table, first, tile->count)
                                 : rows.codes + first * tile->kernel->code_width;
    memset(tile->has_values, 0, sizeof tile->has_values);
    memset(tile->has_bins, 0, sizeof tile->has_bins);
    memset(tile->has_scores, 0, sizeof tile->has_scores);
    memset(tile->has_block, 0, sizeof tile->has_block);
    return tile->count;
}

const float *tile_values(Tile *tile, int variable) {
    return tile->loops->values(tile, variable);
}

const Nonzeros *tile_product(Tile *tile, const Term *term) {
    tile->loops->expand(tile, term);
    return &tile->product;
}

const float *tile_block(Tile *tile, TermKind kind) {
    return tile->loops->block(tile, kind);
}

void tile_add_scores(Tile *tile, const Term *term, const float *coefficients, float *scores) {
    tile->loops->add_scores(tile, term, coefficients, scores);
}

void tile_add_sums(Tile *tile, const Term *term, const double *weights, double *sums) {
    tile->loops->add_sums(tile, term, weights, sums);
}
