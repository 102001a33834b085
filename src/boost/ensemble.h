// A score that is a sum of terms on binned columns: grids, trees and at most one network.
#pragma once

#include "boost/grid.h"
#include "boost/perceptron.h"
#include "tree/tree.h"

typedef struct {
    int64_t leaves, grids, cells, networks;
} EnsembleSize;

// Zeroed, it has no terms.
typedef struct Ensemble {
    BinnedColumns columns;
    EnsembleSize size, room;
    Leaf *leaves; // one tree after another
    Grid *grids;
    float *cells; // of the grids
    Perceptron *network;
} Ensemble;

enum { MAX_STORED_LEAVES = 1 << 20 };

// All functions are local.

// The room that so many rows can fill.
EnsembleSize ensemble_room(double rows);
double ensemble_bytes(EnsembleSize room);

// It borrows the columns. Check arena_status afterwards.
Ensemble ensemble_alloc(Arena *arena, BinnedColumns columns, EnsembleSize room);

static inline bool ensemble_is_empty(const Ensemble *ensemble) {
    return ensemble->size.leaves + ensemble->size.grids + ensemble->size.networks == 0;
}

static inline GridTerm ensemble_grid(const Ensemble *ensemble, int64_t g) {
    return (GridTerm){&ensemble->grids[g], ensemble->cells + ensemble->grids[g].first_cell};
}

// Both take an Ensemble: all its terms, and its trees alone.
AddTerm ensemble_add, ensemble_add_trees;

// Adds the terms to the scores of up to BINNED_TILE rows of a frame's cells. `bins` is a tile's
// worth of room.
void ensemble_add_to_rows(const Ensemble *ensemble, const float *cells, int width, int count,
                          float factor, uint8_t *bins, float *scores);

// Whether one that was read from a file is safe to evaluate, on cells of this width.
bool ensemble_is_valid(const Ensemble *ensemble, int width);
