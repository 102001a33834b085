// Looks for the columns, and the pairs of them, whose coarse grids explain the residuals.
#pragma once

#include "boost/surface.h"

enum { MAX_PAIRED_COLUMNS = 32 };

typedef struct {
    int columns[2]; // twice the same for a single column
    double evidence;
} Candidate;

static inline int candidate_room(int columns) {
    return columns + MAX_PAIRED_COLUMNS * MAX_PAIRED_COLUMNS / 2;
}

// Collective. Lists those whose evidence pays for the search, strongest first: single columns, and
// with a `ranking`, pairs of its first columns.
Status search_grids(const Descent *descent, Smoother *smoother, const int *ranking, double start,
                    Candidate *found, int *count);

double search_bytes(int columns);
