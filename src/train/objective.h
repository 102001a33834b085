// What a predictor minimises on one batch: the task loss plus λ · MMD².
#pragma once

#include "model/layout.h"
#include "nn/task_loss.h"
#include "train/learner.h"
#include "train/matching.h"

typedef struct {
    double task, mmd2;
} Losses;

// Serves any number of predictors of one description, each in turn.
typedef struct {
    Comm comm;
    const InputLayout *layout;
    TaskLoss loss;
    // The mean over all training rows of a labelled row's weight, and 0 for the others. Dividing
    // by it rather than by each batch's own sum keeps the gradient unbiased under uneven weights.
    double mean_weight;
    Matching *matching; // NULL when the method has no MMD term
    NetworkPass *pass;
    EarlySum *sum;
    float *inputs, *output_gradient; // training rows, then test rows
    Batch train, test;
} Objective;

// Collective. Fill in the first four fields beforehand. The sizes are global.
Status objective_allocate(Arena *arena, const NetworkSpec *spec, const MatchingPlan *matching,
                          int64_t train_batch, int64_t test_batch, Objective *objective);

// The batches must last until the last objective_gradient on them.
void objective_set_batch(Objective *objective, const Batch *train, Mask mask, const Batch *test);

// Collective. Leaves the whole batch's gradient in the predictor. With λ = 0, MMD² is not computed.
Losses objective_gradient(Objective *objective, NetworkLearner *predictor, double lambda);
