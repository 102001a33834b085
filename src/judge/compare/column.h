// One column of both tables, as a whole distribution.
#pragma once

#include "judge/compare/balance.h"
#include "judge/compare/sample.h"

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
    double outside;        // beyond the training range of the column's features
    double by[SIGN_COUNT]; // 0 where chance could explain it
    double rounding; // as encoded: how far a test cell may be from the training value it rounds to
} Unsupported;

// Each sampled row falls into one of these, for the comparison of columns in pairs. Those from
// UPPER_BINS on hold about half of the rows.
enum { COARSE_BINS = 8, UPPER_BINS = 2, COARSE_MISSING = 4 };

// The arrays run over the sampled training rows, and then the sampled test rows.
typedef struct {
    const PairSample *sample;
    CellReader reader;
    double surprise; // −ln of the probability with which one column may pass Gap.chance by chance
    const float *cells;
    uint8_t *bins;        // filled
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

// Local. `missing` may be NULL.
ColumnDistance numbers_compare(const SampledColumn *column, const Balance *value,
                               const Balance *missing, SortedColumn *scratch);

// Collective. It counts the levels of all rows; `fitted` is as for balance_measure.
Status levels_compare(Comm comm, const SampledColumn *column, const double *fitted,
                      ColumnDistance *distance);

// Without a shift, k test rows in a row, with no training row among them, have the probability
// (m / (n + m))^k. This is −ln of that, for a run that holds this share of the test table.
static inline double run_surprise(const PairSample *sample, double share) {
    const double n = sample->train.count, m = sample->test.effective_plain;
    return share * m * log1p(n / m);
}

// For a run that could lie in only a few places of each column, such as beyond either end of its
// range.
static inline double surprising_run(const SampledColumn *column) {
    return fmax(10, column->surprise + 3);
}
