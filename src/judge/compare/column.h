// One column of both tables, as a whole distribution.
#pragma once

#include "judge/compare/balance.h"
#include "judge/compare/sample.h"
#include "judge/compare/tuning.h"
#include "stats/bins.h"

// A difference between the tables, and the largest that sampling noise would give in any of the
// columns that were looked at, but for about one time in a hundred.
typedef struct {
    double size, chance;
} Gap;

// Without fitted weights, both are the same.
typedef struct {
    Gap before, after;
} Gaps;

// Test rows where the training table has none in one column, as shares of the test table.
typedef enum { SIGN_RANGE, SIGN_HOLE, SIGN_LEVEL, SIGN_MISSING, SIGN_COUNT } Sign;
typedef struct {
    double outside;        // beyond the training range of the column
    double by[SIGN_COUNT]; // 0 where chance could explain it
    double rounding; // in cells: how far a test cell may be from the training value it rounds to
} Unsupported;

// For the comparison of columns in pairs: a number's quartiles, or a category's commonest levels.
enum { COARSE_BINS = 8, COARSE_MISSING = COARSE_BINS - 1 };
typedef struct {
    BinMapper mapper;
    bool is_lower[COARSE_BINS]; // these hold about half of the rows
} CoarseBins;

// The arrays run over the sampled training rows, and then the sampled test rows.
typedef struct {
    const PairSample *sample;
    const SourceColumn *source;
    const ColumnBalance *balance;
    double alpha; // the probability with which this column may pass Gap.chance by chance
    const float *cells;
    bool *is_unsupported; // set for the test rows that the training table lacks in this column
} SampledColumn;

typedef struct {
    // For a number, Kolmogorov–Smirnov between the cells that are present, or the gap in missing
    // rates if that is larger. For a category, total variation, with missing as a level.
    Gaps distance;
    Gaps spread; // |ln of the ratio of deviations|, for a number of over two values; otherwise 0
    Unsupported unsupported;
} ColumnDistance;

// Scratch space for numbers_compare. Check arena_status afterwards.
typedef struct SortedColumn SortedColumn;
SortedColumn *sorted_column_create(Arena *arena, const PairSample *sample);

// Both are local. A category is compared on all rows, and not on the sample alone.
ColumnDistance numbers_compare(const SampledColumn *column, SortedColumn *scratch,
                               CoarseBins *bins);
ColumnDistance levels_compare(const SampledColumn *column, CoarseBins *bins);

// Without a shift, k test rows in a row, with no training row among them, have the probability
// (m / (n + m))^k. The run holds `share` of the test table. `alpha_share` is 1 if it could lie in
// only a few places of each column, such as beyond either end of its range.
static inline bool is_significant_run(const SampledColumn *column, double share,
                                      double alpha_share) {
    const PairSample *sample = column->sample;
    const double n = sample->train.counted_rows ? sample->train.effective_plain
                                                : sample->train.count / sample->train.design_effect,
                 m = sample->test.effective_plain;
    return pow(m / (n + m), share * m) <=
           alpha_share * fmin(MAX_RUN_ALPHA, RUN_ALPHA_SHARE * column->alpha);
}
