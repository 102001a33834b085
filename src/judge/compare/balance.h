// How far apart the tables' means and shares are in each column, before and after weighting.
#pragma once

#include "encode/frame.h"
#include "judge/series.h"

// Of the cells that are present. Shifts are judged on the frame's cells, where a wild value is
// drawn in and cannot hide them. For a share, both pairs are the same.
typedef struct {
    double mean, variance; // in the column's own units
    double cell_mean, cell_variance;
} MeanAndVariance;

// Of a number, a level's share of the cells that are present, or a missing rate.
typedef struct {
    const char *name;  // "age", "city=Oslo", "city=(rare)", "age (missing)"
    const char *level; // or NULL
    bool is_share;     // also for a number that is only 0 or 1
    MeanAndVariance train, weighted, test;
    MeanAndVariance test_before; // is `test`, unless those rows have fitted weights too
} Balance;

// The weight is in fixed point, so that the number of ranks does not show.
typedef struct {
    int64_t weight, rows; // of the rows that have any weight
} LevelSum;

typedef struct {
    int count;
    Balance *of;      // a number's one, or one for each level and then one for the rare ones
    Balance *missing; // follows those; NULL for a column that is complete
    double train_min, train_max;          // a number's cells, over the training rows of any weight
    const LevelSum *levels[SERIES_COUNT]; // a category's known levels, and then its missing cells
} ColumnBalance;

// Collective. Fills columns[source_count], in one pass over each table. `fitted` are the weights of
// this rank's training rows, of any scale; without them, `weighted` is `train`.
Status balance_measure(Comm comm, const Frame *const frames[2], const double *fitted, Arena *arena,
                       ColumnBalance *columns);

// Local. What that needs on a rank.
double balance_bytes(const Encoder *encoder);

// √((train variance + test variance) / 2), of the cells.
double balance_deviation(const Balance *balance);

// The standardised mean difference: (test − train) / deviation, before or after
// weighting. Two different constants give the limit.
double balance_shift(const Balance *balance, bool after_weighting);

enum { LARGEST_SHIFT = 100 };
