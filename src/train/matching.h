// MMD² between the hidden layers' outputs for training rows and for test rows.
//
// Each layer's outputs are first centred and scaled to a fixed total deviation over the batch, and
// the gradient goes through that scaling. Otherwise the cheapest way to lower MMD² is to shrink
// the embedding until every bandwidth is too wide to see it.
#pragma once

#include "kernel/kernel.h"
#include "nn/network.h"
#include "train/feed.h"

// Pairs then lie about 5.7 apart, in the middle of the default bandwidths.
enum { EMBEDDING_DEVIATION = 4 };

typedef enum {
    MATCH_NOTHING,
    MATCH_LAST_LAYER, // repr
    MATCH_EACH_LAYER, // dan: the sum of two layers' MMD²
    MATCH_JOINTLY,    // jan: MMD² under the product of two layers' kernels
} MatchKind;

static inline int matched_layer_count(MatchKind kind) {
    return kind == MATCH_NOTHING ? 0 : kind == MATCH_LAST_LAYER ? 1 : 2;
}

typedef struct {
    MatchKind kind;
    int layers[2]; // the last hidden layer, then an earlier one
    double deviation;
    Bandwidths bandwidths;
} MatchingPlan;

typedef struct Matching Matching;

// Collective. The sizes are global. The arena owns the result.
Status matching_create(Comm comm, Arena *arena, const MatchingPlan *plan, const NetworkSpec *spec,
                       int64_t train_batch, int64_t test_batch, Matching **matching);

// Collective. `pass` holds this rank's training rows followed by its test rows. Returns MMD², and
// points the matched layers' `gradients` at the derivative of lambda · MMD².
double matching_evaluate(Matching *matching, const NetworkPass *pass, const Batch *train,
                         const Batch *test, double lambda, OutputGradients *gradients);
