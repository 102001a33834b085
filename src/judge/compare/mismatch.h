// The biased MMD² of the whole tables, without and with the fitted weights.
#pragma once

#include "judge/compare/sample.h"
#include "mmd/encoded_pair.h"

// Where a table is represented by fewer rows than it has, the values are estimates.
typedef struct {
    double before, after;
    double chance_before, chance_after; // two samples of one distribution give under half of this
    int train_rows, test_rows;
    bool is_estimate;
} Mismatch;

// Collective. Takes at most `rows` rows of each sample. `fitted` is as for priority_sample.
Status mismatch_measure(Comm comm, const EncodedPair *pair, const Bandwidths *bandwidths,
                        const PairSample *sample, const double *fitted, int rows,
                        Mismatch *mismatch);
