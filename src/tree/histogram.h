// Adds the derivatives of a tile's rows to the histograms of their leaves. All is local.
#pragma once

#include "tree/tree.h"

typedef struct {
    GradientPair pairs[BINNED_TILE];
    uint8_t leaves[BINNED_TILE];
} TileState;

typedef struct {
    int column;
    int place, bins; // in a leaf's histogram
    int usual;       // the bin that nearly all its rows have, or -1
} SummedColumn;

SummedColumn summed_column(BinnedColumns all, int column, int place);

// A usual bin is not summed, but is what the other bins leave of its leaf's total.
typedef struct {
    int count, dense_count; // those without a usual bin come first
    SummedColumn *columns;
    int64_t leaf_bins;
    PackedSum *packed; // [leaves][leaf_bins]
    PackedSum *totals; // [leaves]
} PackedHistograms;

// The root has all the rows.
void histograms_add_root(const PackedHistograms *summing, const GradientPair *pairs, TileRows rows);

// For the leaves from `first` on. Returns the number of their rows.
int histograms_add_leaves(const PackedHistograms *summing, const TileState *state, int first,
                          TileRows rows);

// Adds what so many leaves have packed to sums[leaves][leaf_bins], and clears it.
void histograms_unpack(const PackedHistograms *summing, int leaves, GradientSum *sums);
