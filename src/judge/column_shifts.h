// The balance of the tables by source column, in the columns' own units.
#pragma once

#include "judge/compare/interactions.h"

// The mean or share of a column that the verdict judges. Its shift counts for less where it rests
// on few rows: in a column that is mostly missing, or in a rare level.
typedef struct {
    const char *feature;
    double shift, counted;
} JudgedShift;

typedef struct {
    const SourceColumn *source;
    ColumnBalance balance;
    JudgedShift judged_before, judged_after;
    double shift, weighted_shift; // the largest in size among its balances; see balance_shift
    const char *least_balanced;   // the name of the balance that has the weighted_shift
    const Balance *value;  // of the number, or of the most shifted level; NULL without levels
    Gaps distance, spread; // see ColumnDistance
    Unsupported unsupported;
} ColumnShift;

// Without fitted weights, every weighted figure is the unweighted one.
typedef struct {
    int count;
    ColumnShift *of; // the furthest in distance first
    Interactions interactions;
    bool is_weighted, is_test_weighted;
    const char *train_name, *test_name;         // what views call the two sides
    double chance_shift, chance_weighted_shift; // what the largest shift could be by chance
} ColumnShifts;

// Collective. `fitted` is as for balance_measure, and `is_unsupported` as in SampledColumn.
Status column_shifts_measure(Comm comm, const Frame *const frames[2], const double *fitted,
                             const PairSample *sample, bool *is_unsupported, Arena *arena,
                             ColumnShifts *columns);

// Local. For columns that were measured against test rows with fitted weights of their own: takes
// the figures before weighting from `reverse`, which has the two sides swapped and those left off.
void column_shifts_take_unweighted(const ColumnShifts *reverse, ColumnShifts *columns);

// Local. The column with the largest judged_after.
const ColumnShift *column_least_balanced(const ColumnShifts *columns);

// Local. The test table's deviation over the training table's, in cells; NaN for a category or a
// constant.
double column_deviation_ratio(const ColumnShift *column, bool after_weighting);
