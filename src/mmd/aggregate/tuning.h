// The tuned constants of the aggregated test. They bear only on its power, which
// `tests/bench/run.sh two_sample` measures; see docs/benchmarks/mmd.md.
#pragma once

// The statistics of a labelling. All but the last are combined, in these shares of the level.
enum { ALL_COLUMNS, ANY_COLUMN, MANY_COLUMNS, ANY_PAIR, ANY_TRIPLE, BEST_COLUMN, STATISTICS };
static const double SHARES[BEST_COLUMN] = {[ALL_COLUMNS] = 0.25,
                                           [ANY_COLUMN] = 0.35,
                                           [MANY_COLUMNS] = 0.15,
                                           [ANY_PAIR] = 0.17,
                                           [ANY_TRIPLE] = 0.08};

// Pairs and triples are formed among the columns that vary most. A small table affords more.
enum { MIN_PAIRS = 500, MAX_PAIRS = 5000, ROWS_TIMES_PAIRS = 10000000 };
static const double MIN_ENTROPY = 0.2; // that of a column with 5% of its rows apart

// The prior expects a shift that can just be found: d²/V of about this much, and more in a table.
static const double EXPECTED_CHI_SQUARE = 12;
// Log odds beyond about 1 are unlikely, which keeps a cell of a few rows from seeming decisive.
static const double MIN_PRECISION = 0.75;

// Clusters that lie in both tables can leave a column almost no chance gap.
static const double MIN_DESIGN_EFFECT = 0.05;

enum { SMOOTH_GROUPS = 10 };

// The prior probabilities of the kernels in each kind of term.
static const struct {
    double trend, spread, steps, smooth_table, table, missing;
} NUMBER_PRIOR = {0.3, 0.15, 0.4, 0.12, 0.03, 0.2};
static const struct { double table, one_level; } CATEGORY_PRIOR = {0.6, 0.4};
static const struct { double product, table; } PAIR_PRIOR = {0.6, 0.4};
