// Sets the odds of hiding so that the masked training rows have the test rows' missing rate in
// each leaf, and where it is called for, the same values among the cells that are left.
#include "train/mask/pattern.h"

#include "stats/moments.h"
#include "train/mask/pattern_tuning.h"

#include <stdlib.h>

// In place of its leaf, a row in which the turn's column is missing has NO_LEAF.
enum { NO_LEAF = PATTERN_LEAVES };

// Large enough to hide every cell, and finite.
static const float certain_odds = 1e20F;

// One column's turn.
typedef struct {
    BinnedPair *pair;
    int column;
    uint8_t train_leaves[MAX_SAMPLED_ROWS], test_leaves[MAX_SAMPLED_ROWS];
    double kept[PATTERN_LEAVES]; // the share of a leaf's present cells that should stay
} Turn;

// By leaf and by another column's bin, the rows in which the turn's column is present.
typedef struct {
    BinCounts train[PATTERN_LEAVES + 1];
    BinCounts wanted; // how the rows that keep their cell should fall into the bins
    BinCounts seen;   // the same, scaled to the test rows behind it
} Crossing;

static void fit_leaves(Turn *turn, PatternRates *rates) {
    BinCounts train[PATTERN_LEAVES] = {0}, test[PATTERN_LEAVES] = {0};
    count_pairs(turn->pair->train, turn->train_leaves, turn->column, train);
    count_pairs(turn->pair->test, turn->test_leaves, turn->column, test);
    for (int leaf = 0; leaf < PATTERN_LEAVES; leaf++) {
        const double rows = all_rows(&train[leaf]), test_rows = all_rows(&test[leaf]);
        turn->kept[leaf] = 1;
        if (test_rows == 0 || rows == 0)
            continue;
        const double had = train[leaf].of[MISSING_BIN] / rows,
                     wanted = test[leaf].of[MISSING_BIN] / test_rows;
        if (wanted - had > min_leaf_evidence * proportion_gap_error(had, rows, wanted, test_rows))
            turn->kept[leaf] = (1 - wanted) / (1 - had);
        rates->leaf_odds[leaf] =
            turn->kept[leaf] > 0 ? (float)(1 / turn->kept[leaf] - 1) : certain_odds;
    }
}

static void keep_present(BinnedSample rows, int column, uint8_t *leaves) {
    for (int i = 0; i < rows.rows; i++)
        leaves[i] = binned_column(rows, column)[i] == MISSING_BIN ? NO_LEAF : leaves[i];
}

static void cross(const Turn *turn, int column, Crossing *crossing) {
    BinCounts test[PATTERN_LEAVES + 1] = {0};
    double sum = 0, squares = 0;
    *crossing = (Crossing){0};
    count_pairs(turn->pair->train, turn->train_leaves, column, crossing->train);
    count_pairs(turn->pair->test, turn->test_leaves, column, test);
    for (int leaf = 0; leaf < PATTERN_LEAVES; leaf++) {
        const double rows = all_rows(&test[leaf]);
        const double weight = turn->kept[leaf] * all_rows(&crossing->train[leaf]) / fmax(rows, 1);
        for (int bin = 0; bin < BIN_COUNT; bin++)
            crossing->wanted.of[bin] += weight * test[leaf].of[bin];
        sum += rows * weight;
        squares += rows * square(weight);
    }
    for (int bin = 0; bin < BIN_COUNT && sum > 0; bin++)
        crossing->seen.of[bin] = crossing->wanted.of[bin] / sum * effective_size(sum, squares);
}

static BinCounts expect_kept(const Crossing *crossing, const PatternRates *rates) {
    BinCounts kept = {0};
    for (int leaf = 0; leaf < PATTERN_LEAVES; leaf++)
        for (int bin = 0; bin < BIN_COUNT; bin++)
            if (crossing->train[leaf].of[bin] > 0)
                kept.of[bin] +=
                    crossing->train[leaf].of[bin] * (1 - pattern_chance(rates, leaf, bin));
    return kept;
}

// The factor on the odds of hiding that takes `kept` of `rows` to `wanted`.
static float correction(double rows, double kept, double wanted) {
    wanted = fmin(wanted, rows);
    return (float)((rows - wanted + 0.5) / (wanted + 0.5) * (kept + 0.5) / (rows - kept + 0.5));
}

// Iterative scaling of the bins' odds and the leaves' in turn.
static void tilt(const Turn *turn, const Crossing *crossing, PatternRates *rates) {
    const BinCounts all = expect_kept(crossing, &(PatternRates){0});
    for (int round = 0; round < TILT_ROUNDS; round++) {
        const BinCounts kept = expect_kept(crossing, rates);
        for (int bin = 0; bin < MISSING_BIN; bin++)
            rates->bin_odds[bin] =
                (float)clip(rates->bin_odds[bin] *
                                correction(all.of[bin], kept.of[bin], crossing->wanted.of[bin]),
                            1e-4, 1e4);
        for (int leaf = 0; leaf < PATTERN_LEAVES; leaf++) {
            const double rows = all_rows(&crossing->train[leaf]);
            double left = 0;
            for (int bin = 0; bin < BIN_COUNT; bin++)
                left += crossing->train[leaf].of[bin] * (1 - pattern_chance(rates, leaf, bin));
            rates->leaf_odds[leaf] *= correction(rows, left, turn->kept[leaf] * rows);
        }
    }
}

// Whether the test rows that lack the column of this turn nearly all lack that one too.
static bool goes_missing_with(const Turn *turn, int column) {
    const BinnedSample test = turn->pair->test;
    const uint8_t *own = binned_column(test, turn->column), *other = binned_column(test, column);
    int both = 0, only_own = 0;
    for (int i = 0; i < test.rows; i++) {
        both += (own[i] == MISSING_BIN) & (other[i] == MISSING_BIN);
        only_own += (own[i] == MISSING_BIN) & (other[i] != MISSING_BIN);
    }
    return only_own <= both / 20;
}

static void try_tilts(const Turn *turn, const Patterns *patterns, double min_distance,
                      PatternRates *rates) {
    Crossing crossing;
    PatternRates tilted = *rates;
    double distance = min_distance;
    for (int later = patterns->turns[turn->column]; later < patterns->count; later++) {
        const int column = patterns->columns[later];
        if (abs(column - turn->column) > patterns->radius || !goes_missing_with(turn, column))
            continue;
        cross(turn, column, &crossing);
        const BinCounts kept = expect_kept(&crossing, rates);
        const double found = bins_distance(&kept, &crossing.seen);
        tilted.tilting_column = found > distance ? column : tilted.tilting_column;
        distance = fmax(distance, found);
    }
    if (tilted.tilting_column == NO_TILT)
        return;
    cross(turn, tilted.tilting_column, &crossing);
    tilt(turn, &crossing, &tilted);
    const BinCounts kept = expect_kept(&crossing, &tilted);
    if (bins_distance(&kept, &crossing.seen) < max_distance_left * distance)
        *rates = tilted;
}

static void hide(const Turn *turn, RandomKey key, PatternRates *rates) {
    const BinnedSample train = turn->pair->train;
    uint8_t *own = binned_column(train, turn->column);
    const uint8_t *tilting =
        rates->tilting_column == NO_TILT ? own : binned_column(train, rates->tilting_column);
    Random random = random_stream(key, turn->column);
    for (int i = 0; i < train.rows; i++) {
        if (own[i] == MISSING_BIN)
            continue;
        const double chance = pattern_chance(rates, turn->train_leaves[i], tilting[i]);
        rates->hidden_share += chance / train.rows;
        own[i] = random_word(&random) < 0x1p32 * chance ? MISSING_BIN : own[i];
    }
}

static double largest_distance_of_the_rest(const BinnedPair *pair, const Patterns *patterns) {
    double largest = 0;
    for (int c = 0; c < pair->column_count; c++)
        largest = patterns->turns[c] < 0 ? fmax(largest, column_distance(pair, c)) : largest;
    return largest;
}

void pattern_rates_fit(BinnedPair *pair, RandomKey key, Patterns *patterns) {
    const Isa isa = isa_chosen();
    const double min_distance = fmax(
        min_tilted_distance, largest_distance_of_the_rest(pair, patterns) / max_shared_distance);
    for (int h = 0; h < patterns->count; h++) {
        PatternRates *rates = &patterns->rates[h];
        const Leaf *tree = patterns->trees[h].leaves;
        Turn turn = {.pair = pair, .column = patterns->columns[h]};
        rates->tilting_column = NO_TILT;
        for (int bin = 0; bin < BIN_COUNT; bin++)
            rates->bin_odds[bin] = 1;
        tree_route_columns(isa, tree, pair->train.bins, pair->train.rows, turn.train_leaves);
        tree_route_columns(isa, tree, pair->test.bins, pair->test.rows, turn.test_leaves);
        fit_leaves(&turn, rates);
        keep_present(pair->train, turn.column, turn.train_leaves);
        keep_present(pair->test, turn.column, turn.test_leaves);
        bool has_choice = false;
        for (int leaf = 0; leaf < PATTERN_LEAVES; leaf++)
            has_choice |= turn.kept[leaf] > 0 && turn.kept[leaf] < 1;
        if (has_choice)
            try_tilts(&turn, patterns, min_distance, rates);
        hide(&turn, key, rates);
    }
}
