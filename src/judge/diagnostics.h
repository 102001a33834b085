// Whether a set of weights can be trusted. All functions are collective.
#pragma once

#include "judge/column_shifts.h"
#include "kmm/kmm.h"

typedef struct {
    double min, max, mean;
    double effective_size; // (Σβ)² / Σβ²
    double share_at_zero, share_at_bound;
} WeightSummary;

WeightSummary weights_summarise(Comm comm, RowRange rows, const double *weights, double bound);

// The biased MMD² of the whole tables, without and with the weights. A table of more than
// MISMATCH_ROWS rows is represented by that many, and the values are then estimates.
enum { MISMATCH_ROWS = 5000 };
typedef struct {
    double before, after;
    int train_rows, test_rows;
} Mismatch;

Status mismatch_measure(Comm comm, const Bandwidths *bandwidths, const RowMatrix *train,
                        const RowMatrix *test, const double *weights, uint64_t seed,
                        Mismatch *mismatch);

// Test rows where the training table has none, which no weights can make up for.
typedef struct {
    double share_remote;  // far from every training row but close to other test rows, in a sample
    double share_outside; // beyond the training range of the worst column
    int feature;          // the one of that column that most rows leave
} Support;

Status support_measure(Comm comm, const Bandwidths *bandwidths, const Encoder *encoder,
                       const RowMatrix *train, const RowMatrix *test, uint64_t seed,
                       Support *support);

// Local. The share of such test rows that is no cause for worry.
double support_limit(double n_train, double n_test);

typedef struct {
    WeightSummary weights;
    Mismatch mismatch;
    Support support;
    ColumnShifts columns;
} Diagnosis;

// Measures all of the above, and warns through the job about what should worry the user. Support
// and columns stay zeroed under an encoder of no columns.
Status kmm_diagnose(Job *job, const KmmPlan *plan, const KmmOutcome *outcome,
                    const EncodedPair *pair, const double *weights, Arena *arena,
                    Diagnosis *diagnosis);
