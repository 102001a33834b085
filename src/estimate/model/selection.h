// Which of a pool's terms the response needs, and their coefficients. The plain terms share one
// normal prior, whose variance maximises the evidence. Each of the others is absent, or has a wide
// prior of its own: a spike and a slab. All is local.
#pragma once

#include "base/random.h"
#include "estimate/model/pool.h"

typedef struct {
    Pool *pool;
    double noise;       // the residuals' variance, as a share of the response's
    double plain_ridge; // infinite while the plain terms explain nothing
    double slab_ridge;
    double plain_evidence;
    double *vectors, *values; // of the plain terms' products: an eigenvector in each row
    double *rotated, *scaled; // [plain_count][size]: their products with the other columns
    int size;                 // the response, and the terms to choose among
    double *swept;            // [size][size], given the plain terms and the chosen ones
    double *work;
} Selection;

// The arena owns it.
Status selection_create(Pool *pool, Arena *arena, Selection *selection);

// Climbs to a likely choice under the terms' prices, and sets the coefficients, margins and
// residuals. Returns the gain in the log posterior.
double selection_climb(Selection *selection);

// Leaves in the pool's residuals the part of the fit that no line in the plain terms follows.
void selection_find_curves(const Selection *selection);

// Averages the coefficients over choices that are drawn from the posterior, by Gibbs sampling.
// Fills ridges[pool->count] with those under which a ridge regression would shrink each term about
// as much, which is infinite for a term that is left out.
void selection_average(Selection *selection, Random *random, double *ridges);
