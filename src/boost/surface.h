// The values of a grid, from the sums of the loss's derivatives in its cells.
//
// They are a Gaussian process. Along a number its basis is the cosines, and along a category the
// levels. The coefficients fall into bands, by frequency or by how common a level is, and each band
// has the variance that makes its sums likeliest. So a surface is as smooth as the rows say it is.
#pragma once

#include "boost/grid.h"

typedef struct Smoother Smoother;

// All is local. The arena owns it; check arena_status afterwards.
Smoother *smoother_create(const Descent *descent, Arena *arena);
double smoother_bytes(void);

// Takes sums[cells], which were made at these values of the cells, or at 0 if that is NULL. Returns
// the log Bayes factor for a surface against none.
double smoother_load(Smoother *smoother, const Grid *grid, const GradientSum *sums,
                     const float *cells);

// The posterior mean for what was loaded.
void smoother_solve(Smoother *smoother, float *cells);
