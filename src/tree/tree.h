// A decision tree over binned columns, and the way of a tile's rows through it. All is local.
#pragma once

#include "tree/descent.h"

enum { MAX_LEAVES = 128 };

typedef struct {
    uint8_t bits[BYTE_BINS / 8];
} BinSet;

static inline bool bin_set_has(const BinSet *set, int bin) {
    return set->bits[bin / 8] >> bin % 8 & 1;
}

static inline void bin_set_add(BinSet *set, int bin) {
    set->bits[bin / 8] |= (uint8_t)(1 << bin % 8);
}

// A tree is an array of these. Every row starts in leaf 0, and then each later leaf in turn takes
// from its parent the rows that have one of its bins.
typedef struct {
    int32_t parent, column; // leaf 0 has no column, and its parent is minus the number of leaves
    float value;
    float gain; // of its split, in the loss
    BinSet bins;
} Leaf;

static inline int tree_size(const Leaf *tree) {
    return -tree->parent;
}

// Lets the leaves from `first` to `end` take their rows, in leaves[BINNED_TILE].
void tree_route(const Leaf *tree, int first, int end, TileRows rows, uint8_t *leaves);

// Finds each row's leaf from bins[columns][rows]. A multiple of ROUTED_TOGETHER rows is quickest.
enum { ROUTED_TOGETHER = 64 };
void tree_route_columns(Isa isa, const Leaf *tree, const uint8_t *bins, int rows, uint8_t *leaves);

// A bit for each of the 64 rows from `base` on that lies from `begin` to `end`.
static inline uint64_t mark_rows_between(int base, int begin, int end) {
    if (begin >= base + 64 || end <= base)
        return 0;
    return UINT64_MAX << max_i64(begin - base, 0) & UINT64_MAX >> max_i64(base + 64 - end, 0);
}

// Lists the rows from `begin` to `end` that are in leaf `first` or a later one, and counts them.
// Their words of `marked` get a bit for each.
int rows_in_leaves(const uint8_t *leaves, int first, int begin, int end, uint16_t *rows,
                   uint64_t *marked);

AddTerm tree_add;

// The same, for rows whose leaves are known.
void tree_add_routed(const Leaf *tree, const uint8_t *leaves, TileRows rows, float factor,
                     float *scores);

// Whether so many leaves, read from a file, are whole trees that are safe to evaluate.
bool trees_are_valid(const Leaf *leaves, int64_t count, int columns);
