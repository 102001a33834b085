// Once the main effects are fitted, no first split shows the interactions that are left, nor the
// slivers beside a threshold that is a little off. So a tree may start from an earlier split,
// crossed with the one above it.
#pragma once

#include "boost/ensemble.h"

// Local. Gives the first leaves of a new tree their splits, and returns their number, up to 4.
int plant_tree(const Ensemble *ensemble, Random *random, Leaf *tree);
