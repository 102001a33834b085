// The bins in which a page shows a column. Every function is local.
#pragma once

#include "judge/compare/sample.h"
#include "stats/bins.h"

enum { MAX_SHOWN_BINS = 32, MAX_SHOWN_LEVELS = 12 };
enum { BIN_OTHER = MAX_SHOWN_BINS, BIN_MISSING, BIN_SLOTS };

// Equal intervals, or one bin each for a few levels or values, which are then the mapper's edges.
typedef struct {
    const SourceColumn *source;
    int count;
    double low, step; // of intervals, in the column's own units
    BinMapper mapper;
} ShownBins;

static inline bool bins_are_discrete(const ShownBins *bins) {
    return bins->mapper.is_category;
}

// The levels that are common or whose shares differ most, from each table's [known_levels] shares.
ShownBins bins_of_category(const SourceColumn *source, const double *train, const double *test);

// From a sample of the cells that are present, which has the training table's first and is
// reordered. Far-out values are left to BIN_OTHER.
ShownBins bins_of_number(const SourceColumn *source, double *cells, const int counts[2]);

// Joins intervals in twos if there are over half as many as there may be.
ShownBins bins_halve(ShownBins bins);

static inline int shown_bin(const ShownBins *bins, float cell) {
    if (isnan(known_cell(bins->source, cell)))
        return BIN_MISSING;
    const int bin = bin_of(&bins->mapper, cell) - !bins_are_discrete(bins);
    return bin >= 0 && bin < bins->count ? bin : BIN_OTHER;
}

// The digits of a cell's value end about here, in the column's own units.
double cell_precision(const NumberScale *scale, double cell);
