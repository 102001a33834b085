// The one way from a cell to the number of its bin. Every function is local.
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

enum { MAX_BIN_EDGES = 256 };

// A number's bin is the count of the edges below it. A category's edges are the codes that have a
// bin each, and the other codes share the bin after those. It holds no pointers, so it can be sent
// and saved as it is.
typedef struct {
    bool is_category;
    int missing_bin; // for NaN
    int edge_count;
    int first_step;             // of the search
    float edges[MAX_BIN_EDGES]; // rising, and then infinite
} BinMapper;

BinMapper bins_without_edges(bool is_category, int missing_bin);

// Appends an edge, unless it is no higher than the last or there is no room.
void bins_add_edge(BinMapper *mapper, double edge);

// Up to `edge_count` edges, at evenly spaced ranks from the least value to the largest.
BinMapper bins_at_quantiles(const double *sorted, int count, int edge_count, int missing_bin);

// A bin for each of up to MAX_BIN_EDGES levels, which may come in any order.
BinMapper bins_of_levels(const int *levels, int count, int missing_bin);

// A bin for each of the `max_levels` commonest levels that occur. Ties go to the lower code.
BinMapper bins_of_commonest(const double *counts, int level_count, int max_levels, int missing_bin);

static inline int bin_after_search(const BinMapper *mapper, float cell, int below) {
    below += mapper->edges[below] < cell;
    if (mapper->is_category && !(below < mapper->edge_count && mapper->edges[below] == cell))
        below = mapper->edge_count;
    return isnan(cell) ? mapper->missing_bin : below;
}

static inline int bin_of(const BinMapper *mapper, float cell) {
    int below = 0;
    for (int step = mapper->first_step; step > 0; step /= 2)
        below += mapper->edges[below + step - 1] < cell ? step : 0;
    return bin_after_search(mapper, cell, below);
}

// bins[i] is the bin of cells[i × stride], for a mapper whose bins fit in a byte.
void bin_cells(const BinMapper *mapper, const float *cells, int64_t stride, int64_t count,
               uint8_t *bins);

// For equal bins and for ticks. Rounds up to 1, 2 or 5 times a power of ten, or for seconds to one
// of the usual units of time.
double round_step(bool is_time, double at_least);
