// Histograms of whole tables. The functions are collective, and give the same on any number of
// ranks.
#pragma once

#include "judge/column_shifts.h"
#include "judge/figures/shown_bins.h"
#include "kmm/learned/terms.h"

enum { MAX_SHOWN_COLUMNS = 6, WEIGHT_BINS = 30 };

typedef struct {
    ShownBins bins;
    double shares[SERIES_COUNT][BIN_SLOTS]; // of all the rows, or of their weight
} Distribution;

// Each column once: the most shifted, and then any others of the strongest terms.
typedef struct {
    int count, shifted_count;
    int leading_count, leading[MAX_SHOWN_COLUMNS]; // where those of the terms are
    Distribution of[2 * MAX_SHOWN_COLUMNS];
} Distributions;

// `fitted` is as for balance_measure, and `terms` may be NULL.
Status distributions_count(Comm comm, const Frame *const frames[2], const double *fitted,
                           const ColumnShifts *columns, const LearnedTerms *terms, uint64_t seed,
                           Distributions *distributions);

// Takes these rows of cells as the corrected series. `weights` are this rank's, or NULL.
void distributions_take_masked(Comm comm, const Encoder *encoder, const RowMatrix *masked,
                               const float *weights, Distributions *distributions);

// The bins divide a logarithmic axis evenly, and the first also holds every smaller weight.
typedef struct {
    double low, high;
    double of_rows[WEIGHT_BINS], of_weight[WEIGHT_BINS];
} WeightHistogram;

WeightHistogram weights_count(Comm comm, const double *weights, int64_t count);
