// How much of a cluster's evidence is repeated.
#pragma once

#include "encode/frame.h"

// Collective, with the same bits on any ranks. The largest factor by which the frame's clusters
// raise the variance of a column's mean: Kish's 1 + (m − 1)ρ, where ρ is the correlation between
// the rows of a cluster. It lies between 1 and the clusters' size.
Status design_effect_measure(Comm comm, const Frame *frame, double *design_effect);

// Local. What that measure seldom passes if so many clusters are of independent rows.
double design_effect_by_chance(int columns, double clusters);

// Local. What the measure needs on a rank, at most.
double design_effect_bytes(int columns);
