// Everything that is measured to judge two tables, or the weights between them.
#pragma once

#include "judge/compare/mismatch.h"
#include "judge/compare/support.h"
#include "judge/shift_left.h"

typedef struct {
    double min, max, mean;
    double effective_size; // (Σβ)² / Σβ², over the next
    double design_effect;  // of the rows' clusters, or 1
    double draws;          // the rows, or the units that they count, over that
    double share_at_zero, share_at_bound;
} WeightSummary;

// Collective. The two limits apply to a weight over the row's own.
WeightSummary weights_summarise(Comm comm, const RowMatrix *rows, const double *weights,
                                double bound);

// What to measure, beyond the columns.
typedef struct {
    const double *weights;        // fitted, for this rank's training rows; or NULL
    double bound;                 // on those
    const Bandwidths *bandwidths; // for the support and the mismatch; NULL leaves them zeroed
    bool is_quick;                // the weights took less time than the most precise mismatch would
} DiagnosisPlan;

// The weights and the mismatch are zeroed without fitted weights; the support and the columns,
// under an encoder of no columns.
typedef struct {
    double train_rows, test_rows; // effective, under the rows' own weights and clusters
    bool has_clusters;            // in either table
    WeightSummary weights;
    Mismatch mismatch;
    ShiftLeft left; // by shift_left_measure, for a verdict on weights
    Support support;
    ColumnShifts columns;
} Diagnosis;

// Collective. The arena owns the result's arrays. Without bandwidths, the pair needs no views.
Status diagnosis_measure(Comm comm, const EncodedPair *pair, DiagnosisPlan plan, Arena *arena,
                         Diagnosis *diagnosis);

// Local. What diagnosis_measure needs on a rank.
double diagnosis_bytes(Comm comm, const EncodedPair *pair, DiagnosisPlan plan);
