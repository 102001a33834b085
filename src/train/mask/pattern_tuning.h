// The pattern masker's constants. They were set on the tuning half of the benchmark of maskers
// (docs/benchmarks/models.md).
#pragma once

// In standard errors, how much more often the test rows must lack a column for it to be hidden at
// all, and in one leaf.
static const double min_column_evidence = 3, min_leaf_evidence = 2;

// By all trees together, for one level and on either side.
static const double max_cells_read = 0x1p27;

enum { MIN_RADIUS = 8, MIN_LEAF_ROWS = 5, TILT_ROUNDS = 60 };

// What a split must gain in log likelihood, beyond the logarithm of the number of columns: the
// first, and the second for a number or the third for each of a category's bins.
static const double split_price = 5, cut_price = 2, level_price = 0.5;

// Values that differ by less are left alone. So are those of which the columns that are never
// hidden show this share, for then the rows themselves have changed.
static const double min_tilted_distance = 0.1, max_shared_distance = 0.25;

// A tilt is dropped if it leaves this share of the distance, as when the values have drifted.
static const double max_distance_left = 0.4;
