// A model's errors across the range of a column.
#pragma once

#include "judge/figures/distributions.h"
#include "model/model.h"
#include "train/feed.h"

enum { MIN_ROWS_IN_BIN = 5 };

// A residual is the label minus the prediction, or for classes 1 minus the label's probability.
// A bin of too few rows has NaN.
typedef struct {
    ShownBins bins;
    double means[SERIES_COUNT][BIN_SLOTS], deviations[SERIES_COUNT][BIN_SLOTS];
} ColumnResiduals;

typedef struct {
    int count;
    int64_t rows[SERIES_COUNT]; // with a label
    ColumnResiduals of[MAX_SHOWN_COLUMNS];
} Residuals;

// Local. The columns are the most shifted ones, in up to half as many intervals.
void residuals_begin(const Distributions *distributions, Residuals *residuals);

// Collective. The examples' targets are as target_fit gives them, or UNKNOWN_CLASS. `recorded`
// holds the same rows as a frame of `encoder` has them, and decides their bins.
Status residuals_add(Comm comm, const Model *model, const Examples *examples,
                     const Encoder *encoder, const RowMatrix *recorded, Series series,
                     Residuals *residuals);
