// The limits by which the checks of tables and weights are graded, as docs/report.md lists them.
// `tests/bench/run.sh verdict` measures how often they grade wrongly.
#pragma once

// The usual limits on a standardised mean difference in matching studies.
static const double BALANCED_SHIFT = 0.1, TOLERABLE_SHIFT = 0.25;

// A normal column whose mean is off by those has about these distances. So does a pair.
static const double BALANCED_DISTANCE = 0.05, TOLERABLE_DISTANCE = 0.12;

static const double BALANCED_DEVIATION_RATIO = 1.25;

// A model gains this much for each row from a normal column whose mean is off by 0.06 deviations.
static const double NEGLIGIBLE_GAIN = 0.0005;

// Shares of MMD², and of a model's gain, that the weights may leave.
static const double LITTLE_LEFT = 0.2, TOLERABLE_LEFT = 0.5;

// Effective rows, as shares of the training table's, and as counts.
static const double AMPLE_SHARE = 0.2, SCANT_SHARE = 0.05, FEW_ROWS = 50, MANY_ROWS = 1000;

static const double MAX_SHARE_AT_BOUND = 0.01, MIN_COVERAGE = 0.5, MAX_COMPRESSION_ERROR = 0.01;

// In deviations. Margins have no sampling noise, so the first limit is that of their rounding.
static const double MET_GAP = 0.01, TOLERABLE_GAP = 0.25;
