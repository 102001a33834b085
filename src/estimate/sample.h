// The rows that the outcome models learn from: all of a small study, and of a large one a sample
// that favours its heavy rows. Every rank holds it whole.
#pragma once

#include "estimate/model/terms.h"
#include "estimate/response.h"

enum { MAX_FOLDS = 5 };

typedef struct {
    const Study *study;
    Isa isa;
    Predictors predictors;
    // Rows that count many units cannot be dealt out, so then one model learns from them all.
    // Cells' means can, and each is worth a row on average.
    int fold_count;
    RandomKey fold_key;
    bool is_whole;
    int count, starts[MAX_ARMS + 1]; // arm after arm
    int64_t *rows;                   // global, within each arm
    float *columns;                  // [predictors.count][count]
    uint32_t *bins;                  // [count][predictors.count]
    double *cells;                   // [count][outcomes->column_count]
    uint8_t *folds;
    float *tilts;      // what the fitted weights add to each row's share of its arm
    float *roots;      // as in FitRows
    int32_t *clusters; // likewise
    int cluster_count;
} OutcomeSample;

// Collective. The arena owns the arrays.
Status outcome_sample_draw(Comm comm, const Study *study, Arena *arena, OutcomeSample *sample);

// Local. One of MAX_FOLDS × 2 parts, which is the same for the rows of a cluster.
static inline int row_part(const OutcomeSample *sample, int arm, int64_t row) {
    const RowMatrix *rows = sample->study->arms[arm].rows;
    const uint64_t draw =
        rows->clusters ? rows->clusters[row] : (uint64_t)(arm + 1) << 56 | (rows->rows.first + row);
    return (int)((mix_bits(sample->fold_key.bits + draw) >> 32) * 2 * MAX_FOLDS >> 32);
}

static inline int row_fold(const OutcomeSample *sample, int arm, int64_t row) {
    return sample->fold_count > 1 ? row_part(sample, arm, row) / 2 : 0;
}

// Local. The most rows that are drawn from so many of this width.
int outcome_sample_rows(double rows, int width, int outcomes);
