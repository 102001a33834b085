// Histograms of whole tables. The functions are collective, and count in integers, so they give the
// same on any number of ranks.
#pragma once

#include "judge/column_shifts.h"
#include "report/bins.h"

enum { MAX_SHOWN_COLUMNS = 6, WEIGHT_BINS = 30 };

typedef struct {
    Bins bins;
    double shares[SERIES_COUNT][BIN_SLOTS]; // of all the rows, or of their weight
} Distribution;

typedef struct {
    const ColumnShifts *columns;
    int count;
    Distribution of[MAX_SHOWN_COLUMNS];
} Distributions;

// This rank's share of some encoded rows, and of their weights or NULL.
typedef struct {
    const RowMatrix *rows;
    const double *weights;
} WeightedRows;

// For the first of `columns`. `corrected.rows` may be NULL.
Status distributions_count(Comm comm, const EncodedPair *pair, const ColumnShifts *columns,
                           WeightedRows corrected, Distributions *distributions);

typedef struct {
    int count, sources[MAX_SHOWN_COLUMNS];
} ShownColumns;

// For these of the encoder's sources, which are the same on all ranks.
Status distributions_of(Comm comm, const EncodedPair *pair, ShownColumns shown,
                        WeightedRows corrected, Distributions *distributions);

// The bins divide a logarithmic axis evenly, and the first also holds every smaller weight.
typedef struct {
    Axis axis;
    double of_rows[WEIGHT_BINS], of_weight[WEIGHT_BINS];
} WeightHistogram;

WeightHistogram weights_count(Comm comm, const double *weights, int64_t count);
