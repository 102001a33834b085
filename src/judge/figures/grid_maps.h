// The strongest grids that were learned, with the rows that lie in their cells.
#pragma once

#include "kmm/kmm.h"
#include "stats/bins.h"

enum { MAX_GRID_MAPS = 3, MAP_BINS = 256 };

typedef struct {
    const SourceColumn *source;
    BinMapper mapper;
    int64_t rows[MAP_BINS];                // of both tables, in each bin
    float least[MAP_BINS], most[MAP_BINS]; // of their cells
} MapAxis;

typedef struct {
    MapAxis axes[2];
    // What the grids on these columns add to the log weight, less its mean, at each pair of bins.
    // It is NaN in a grid's cell that has no rows.
    float values[MAP_BINS][MAP_BINS];
    double deviation;
} GridMap;

typedef struct {
    int count;
    GridMap *of;
} GridMaps;

// Collective. Reads all the rows. The arena owns the result.
Status grid_maps_count(Comm comm, const KmmPlan *plan, const KmmOutcome *outcome, Arena *arena,
                       GridMaps *maps);
