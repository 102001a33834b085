// The tuned constants of the comparisons. `tests/bench/run.sh verdict` measures the false alarms
// and the misses that they give; see docs/benchmarks/verdict.md.
#pragma once

// Rows of each table behind the columns' distributions: fewer where there are many columns.
enum { SAMPLED_CELLS = 1 << 20, MIN_SAMPLE_ROWS = 6000, MAX_SAMPLE_ROWS = 32768 };

// Tables of up to MISMATCH_ROWS rows always get the exact MMD².
enum { MISMATCH_ROWS = 5000, QUICK_MISMATCH_ROWS = 2000 };

// How often any of the columns, and any of the pairs and triples, may pass its Gap.chance by
// chance.
static const double COLUMNS_ALPHA = 0.01, INTERACTIONS_ALPHA = 0.1;

// The significance level of a run of test rows, and its share of the column's. A hole can lie
// between any two training rows, and a mere thinning makes the runs longer too.
static const double MAX_RUN_ALPHA = 4.5e-5, RUN_ALPHA_SHARE = 0.05, HOLE_ALPHA_SHARE = 3e-7;

// That of a level with 2% of the rows. Under weights, one row can double a rarer level's share.
static const double MIN_SHARE_DEVIATION = 0.14;

enum { PAIRED_ROWS = 4096, MAX_PAIRED_COLUMNS = 48, MAX_TRIPLED_COLUMNS = 18 };

// A column that nearly always falls in one bin has next to no rows to show an interaction with.
static const double MIN_VARIETY = 0.03;

// The rows searched for remote ones, and those of them that are held against the whole table.
enum { NEIGHBOUR_ROWS = 512, CONFIRMED_ROWS = 32 };

// Without a shift, under 1% of the test rows are remote.
static const double REMOTE_BY_CHANCE = 0.02;
