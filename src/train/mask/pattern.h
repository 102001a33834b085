// The pattern masker: a model of the test table's missing cells, fitted by likelihood.
//
// It takes the columns in turn, and a decision tree gives each its chance of being hidden. A tree
// sees the columns that are never hidden and those that have had their turn, holes included, as a
// test row shows them. So cells that go missing together are hidden together, in the kinds of row
// that lose them.
//
// No test row shows how a cell's loss depends on its own value. But the values that are left show
// it, when they differ from the training values although the other columns do not. Then the odds
// of being hidden are also tilted by the value.
#pragma once

#include "train/detect/binned.h"
#include "tree/tree.h"

enum { PATTERN_LEAVES = 32, NO_TILT = -1 };

typedef struct {
    Leaf leaves[PATTERN_LEAVES];
} PatternTree;

// A cell is hidden with the odds of its leaf, times those of the tilting column's bin.
typedef struct {
    float leaf_odds[PATTERN_LEAVES];
    int tilting_column; // this one or one that goes missing with it, or NO_TILT
    float bin_odds[BIN_COUNT];
    double hidden_share; // of the training rows
} PatternRates;

typedef struct {
    int count;
    int *columns; // those that may be hidden, in turn
    int *turns;   // of every column; -1 for one that is never hidden
    int radius;   // a column looks at those this near to it, which bounds the time on a wide table
    const BinMapper *mappers;
    PatternTree *trees;
    PatternRates *rates;
} Patterns;

// Collective, and the same on any number of ranks. Leaves pair->train masked. The result borrows
// the pair's mappers, and the arena owns the rest.
Status patterns_fit(Comm comm, const TrainingData *data, uint64_t seed, BinnedPair *pair,
                    Arena *arena, Patterns *patterns);

// The steps of patterns_fit. The first is collective, and needs the turns. The second is local,
// needs the trees, and takes the turns in order, masking pair->train as it goes.
Status pattern_trees_grow(Comm comm, const BinnedPair *pair, Patterns *patterns);
void pattern_rates_fit(BinnedPair *pair, RandomKey key, Patterns *patterns);

static inline double pattern_chance(const PatternRates *rates, int leaf, int tilting_bin) {
    const double odds = (double)rates->leaf_odds[leaf] * rates->bin_odds[tilting_bin];
    return odds / (1 + odds);
}
