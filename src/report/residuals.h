// A model's errors across the range of a column.
#pragma once

#include "model/model.h"
#include "report/distributions.h"
#include "train/feed.h"

enum { MAX_RESIDUAL_BINS = 16, MIN_ROWS_IN_BIN = 5 };

// A residual is the label minus the prediction, or for classes 1 minus the label's probability.
// A bin of too few rows has NaN.
typedef struct {
    Bins bins;
    double means[SERIES_COUNT][BIN_SLOTS], deviations[SERIES_COUNT][BIN_SLOTS];
} ColumnResiduals;

typedef struct {
    int count;
    int64_t rows[SERIES_COUNT]; // with a label
    ColumnResiduals of[MAX_SHOWN_COLUMNS];
} Residuals;

// Both are collective. The columns are those of the distributions.
Status residuals_begin(Comm comm, const EncodedPair *pair, const Distributions *distributions,
                       Residuals *residuals);

// The examples' targets are as target_fit gives them, or UNKNOWN_CLASS. `recorded` holds the same
// rows as the table has them, and decides their bins.
Status residuals_add(Comm comm, const Model *model, const Examples *examples,
                     const RowMatrix *recorded, Series series, Residuals *residuals);
