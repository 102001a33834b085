// --balance means: a last step that rakes any method's weights to the test rows' means.
#pragma once

#include "kmm/kmm.h"
#include "mmd/encoded_pair.h"

// Starts zeroed, and gathers the findings of each call.
typedef struct {
    bool is_asked;
    bool is_regularised; // for --min-ess
    bool *is_unmatched;  // [encoder->source_count]
} ExactMeans;

// Collective. Replaces this rank's weights for pair->train. The arena owns `is_unmatched`.
Status exact_means_match(Job *job, const KmmPlan *plan, const EncodedPair *pair, double *weights,
                         Arena *arena, ExactMeans *means);

// Local. Names the columns that were not matched.
void exact_means_warn(const Job *job, const Encoder *encoder, const ExactMeans *means);
