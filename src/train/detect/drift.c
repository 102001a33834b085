#include "train/detect/drift.h"

#include "stats/moments.h"

#include <math.h>

// These constants were set on the tuning half of the benchmark of auto (docs/benchmarks/models.md).
enum { PARTNERS = 3, MAX_EXAMINED = 64, MIN_WEIGHED_ROWS = 20 };

// See bins_distance.
static const double min_distance = 0.15;

// In standard errors, how far the partners should have moved; and the share of that which they may.
static const double min_evidence = 5, max_followed = 0.3;

// Test rows lie off the training rows where these would need a larger weight. So many must.
static const double max_weight = 20, min_off_share = 0.3;

// A smaller sample gets wider bins, so that few cells are empty by chance.
static const int few_rows = 2000;

typedef struct {
    int column;
    // Under the chi-squared metric: the square of the move that the column would make if the test
    // rows were picked by the moved one, and its product with the move that it did make.
    double expected, shared;
} Partner;

// Weights that give the training rows the test rows' values in one column. Returns their
// effective number of rows.
static double weigh_bins(const BinnedPair *pair, int column, double weights[BIN_COUNT]) {
    const BinCounts train = binned_counts(pair->train, column);
    const BinCounts test = binned_counts(pair->test, column);
    const double ratio =
        (pair->train.rows - train.of[MISSING_BIN]) / (pair->test.rows - test.of[MISSING_BIN]);
    double sum = train.of[MISSING_BIN], squares = sum;
    weights[MISSING_BIN] = 1;
    // A bin with few training rows, as at the ends, shares its weight with its neighbours.
    for (int bin = 0; bin < MISSING_BIN; bin++) {
        double have = 0, want = 0;
        for (int radius = 0; radius < MISSING_BIN && (radius < 2 || have < MIN_WEIGHED_ROWS);
             radius++) {
            for (int near = bin - radius; near <= bin + radius; near += radius ? 2 * radius : 1) {
                have += near >= 0 && near < MISSING_BIN ? train.of[near] : 0;
                want += near >= 0 && near < MISSING_BIN ? test.of[near] : 0;
            }
        }
        weights[bin] = ratio * want / have;
        sum += train.of[bin] * weights[bin];
        squares += train.of[bin] * square(weights[bin]);
    }
    for (int bin = 0; bin < BIN_COUNT; bin++)
        weights[bin] /= sum;
    return effective_size(sum, squares);
}

static Partner measure_partner(const BinnedPair *pair, int moved, const double *weights,
                               double effective_rows, int column) {
    const uint8_t *own = binned_column(pair->train, moved);
    const uint8_t *bins = binned_column(pair->train, column);
    const BinCounts train = binned_counts(pair->train, column);
    const BinCounts test = binned_counts(pair->test, column);
    BinCounts weighted = {0};
    for (int i = 0; i < pair->train.rows; i++)
        weighted.of[bins[i]] += weights[own[i]];
    Partner partner = {.column = column};
    for (int bin = 0; bin < BIN_COUNT; bin++) {
        if (train.of[bin] == 0)
            continue;
        const double share = train.of[bin] / pair->train.rows, move = weighted.of[bin] - share;
        // Less twice what chance adds to the square.
        partner.expected += square(move) / share - 2 / effective_rows + 2.0 / pair->train.rows;
        partner.shared += move * (test.of[bin] / pair->test.rows - share) / share;
    }
    return partner;
}

// Fills `partners` with the unmoved columns that go most closely with a moved one.
static bool has_left_partners(const BinnedPair *pair, const bool *has_moved, int moved,
                              Partner partners[PARTNERS]) {
    double weights[BIN_COUNT], expected = 0, shared = 0;
    const double rows = weigh_bins(pair, moved, weights);
    for (int c = 0; c < pair->column_count; c++) {
        Partner partner =
            has_moved[c] ? (Partner){0} : measure_partner(pair, moved, weights, rows, c);
        for (int k = 0; k < PARTNERS; k++) {
            const Partner held = partners[k];
            if (partner.expected > held.expected) {
                partners[k] = partner;
                partner = held;
            }
        }
    }
    for (int k = 0; k < PARTNERS; k++) {
        expected += partners[k].expected;
        shared += partners[k].shared;
    }
    return expected > square(min_evidence) * (1 / rows + 1.0 / pair->test.rows) &&
           shared < max_followed * expected;
}

// The rows that have both columns.
typedef struct {
    double of[BIN_COUNT][BIN_COUNT], rows;
} JointCounts;

static JointCounts count_jointly(const BinnedPair *pair, BinnedSample rows, const int columns[2]) {
    const int merged = pair->train.rows < few_rows ? 2 : 1;
    const int height = pair->mappers[columns[0]].is_category ? 1 : merged;
    const int width = pair->mappers[columns[1]].is_category ? 1 : merged;
    BinCounts table[BIN_COUNT] = {0};
    count_pairs(rows, binned_column(rows, columns[0]), columns[1], table);
    JointCounts joint = {0};
    for (int a = 0; a < MISSING_BIN; a++) {
        for (int b = 0; b < MISSING_BIN; b++) {
            joint.of[a / height][b / width] += table[a].of[b];
            joint.rows += table[a].of[b];
        }
    }
    return joint;
}

// Of the test rows that have both columns. Training rows that are alone in their cell show how
// many would land in an empty one by chance.
static double share_off(const BinnedPair *pair, const int columns[2]) {
    const JointCounts train = count_jointly(pair, pair->train, columns);
    const JointCounts test = count_jointly(pair, pair->test, columns);
    double share = 0;
    for (int a = 0; a < BIN_COUNT && train.rows > 0 && test.rows > 0; a++) {
        for (int b = 0; b < BIN_COUNT; b++) {
            const double wanted = test.of[a][b] / test.rows;
            share += wanted > max_weight * train.of[a][b] / train.rows ? wanted : 0;
            share -= (train.of[a][b] == 1) / train.rows;
        }
    }
    return share;
}

Drift drift_find(const BinnedPair *pair, bool *has_moved) {
    Drift drift = {0};
    for (int c = 0; c < pair->column_count; c++) {
        has_moved[c] = column_distance(pair, c) > min_distance;
        drift.moved_count += has_moved[c];
    }
    drift.moved_alone = drift.moved_count > 0 && drift.moved_count <= MAX_EXAMINED;
    double off_share = 0;
    for (int c = 0; c < pair->column_count && drift.moved_alone; c++) {
        Partner partners[PARTNERS] = {0};
        if (!has_moved[c])
            continue;
        drift.moved_alone = has_left_partners(pair, has_moved, c, partners);
        for (int k = 0; k < PARTNERS && partners[k].expected > 0; k++)
            off_share = fmax(off_share, share_off(pair, (int[]){c, partners[k].column}));
    }
    drift.is_clear = drift.moved_alone && off_share >= min_off_share;
    return drift;
}
