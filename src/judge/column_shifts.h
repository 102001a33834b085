// The balance of the tables by source column, in the columns' own units.
#pragma once

#include "encode/encoder.h"
#include "judge/compare/balance.h"

typedef struct {
    const Encoder *encoder;
    const RowMatrix *train, *test;
    const float *centre; // what bandwidth_settle has subtracted from the rows, or NULL
    uint64_t seed;
} EncodedPair;

// The usual limits on a standardised mean difference in matching studies.
static const double BALANCED_SHIFT = 0.1, TOLERABLE_SHIFT = 0.25;

typedef struct {
    const SourceColumn *source;
    double shift, weighted_shift; // the largest in size among all its features; see balance_shift
    const char *least_balanced;   // the feature that has the weighted_shift
    const Balance *value;   // of the cells that are present, or of the share of `level`; or NULL
    const char *level;      // a category's most shifted one, and otherwise NULL
    const Balance *missing; // of the missing rate; NULL for a complete column
} ColumnShift;

// Without weights, every weighted figure is the unweighted one.
typedef struct {
    int count;
    ColumnShift *of; // the most shifted first
    bool is_weighted;
    double limit; // BALANCED_SHIFT, or more if chance could give that in tables of these sizes
} ColumnShifts;

// Collective. `weights` are those of this rank's training rows, or NULL.
Status column_shifts_measure(Comm comm, const EncodedPair *pair, const double *weights,
                             Arena *arena, ColumnShifts *columns);

// Local. The column with the largest weighted_shift, and the number whose shift is over the limit.
const ColumnShift *column_least_balanced(const ColumnShifts *columns);
int columns_over_limit(const ColumnShifts *columns, bool after_weighting);
