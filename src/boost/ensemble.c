#include "boost/ensemble.h"

enum { MAX_GRIDS = 96 };

EnsembleSize ensemble_room(double rows) {
    return (EnsembleSize){.leaves = (int64_t)clip(2 * rows, 16384, 1 << 17),
                          .grids = MAX_GRIDS,
                          .cells = (int64_t)clip(4 * rows, 1 << 16, 1 << 20),
                          .networks = 1};
}

double ensemble_bytes(EnsembleSize room) {
    return (double)(room.leaves * sizeof(Leaf) + room.grids * sizeof(Grid) +
                    room.cells * sizeof(float) + room.networks * sizeof(Perceptron));
}

Ensemble ensemble_alloc(Arena *arena, BinnedColumns columns, EnsembleSize room) {
    return (Ensemble){.columns = columns,
                      .room = room,
                      .leaves = ARENA_ARRAY(arena, Leaf, room.leaves),
                      .grids = ARENA_ARRAY(arena, Grid, room.grids),
                      .cells = ARENA_ARRAY(arena, float, room.cells),
                      .network = ARENA_ARRAY(arena, Perceptron, room.networks)};
}

void ensemble_add_trees(const void *term, TileRows rows, float factor, float *scores) {
    const Ensemble *ensemble = term;
    for (int64_t at = 0; at < ensemble->size.leaves; at += tree_size(ensemble->leaves + at))
        tree_add(ensemble->leaves + at, rows, factor, scores);
}

void ensemble_add(const void *term, TileRows rows, float factor, float *scores) {
    const Ensemble *ensemble = term;
    ensemble_add_trees(ensemble, rows, factor, scores);
    for (int64_t g = 0; g < ensemble->size.grids; g++) {
        const GridTerm grid = ensemble_grid(ensemble, g);
        grid_add(&grid, rows, factor, scores);
    }
    if (ensemble->size.networks > 0)
        perceptron_add(ensemble->network, rows, factor, scores);
}

void ensemble_add_to_rows(const Ensemble *ensemble, const float *cells, int width, int count,
                          float factor, uint8_t *bins, float *scores) {
    bin_rows(ensemble->columns, cells, width, count, bins);
    float own[BINNED_TILE] = {0};
    ensemble_add(ensemble, (TileRows){isa_chosen(), bins, 0, count, 0}, 1, own);
    for (int i = 0; i < count; i++)
        scores[i] += factor * own[i];
}

static bool is_within(int64_t count, int64_t room) {
    return count >= 0 && count <= room;
}

bool ensemble_is_valid(const Ensemble *ensemble, int width) {
    const EnsembleSize size = ensemble->size, room = ensemble->room;
    const int columns = ensemble->columns.count;
    bool is_valid = binned_columns_are_valid(ensemble->columns, width) &&
                    is_within(size.leaves, room.leaves) && is_within(size.grids, room.grids) &&
                    is_within(size.cells, room.cells) && is_within(size.networks, room.networks) &&
                    trees_are_valid(ensemble->leaves, size.leaves, columns) &&
                    all_finite(ensemble->cells, size.cells) &&
                    (size.networks == 0 || perceptron_is_valid(ensemble->network, columns));
    for (int64_t g = 0; is_valid && g < size.grids; g++)
        is_valid = grid_is_valid(&ensemble->grids[g], columns, size.cells);
    return is_valid;
}
