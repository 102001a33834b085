// A network that is being trained. Every rank holds the same copy.
#pragma once

#include "comm/early_sum.h"
#include "job/job.h"
#include "nn/network.h"
#include "nn/optimiser.h"

typedef struct {
    NetworkSpec spec;
    double gain; // of the first weights
    OptimiserKind optimiser;
    double rate, weight_decay;
} LearnerPlan;

typedef struct {
    const LearnerPlan *plan;
    Network network;
    Optimiser optimiser;
    float *gradient; // laid out like the parameters, with one more place for a loss to ride in
} NetworkLearner;

// The arena owns the buffers; check arena_status afterwards.
NetworkLearner learner_create(Arena *arena, const LearnerPlan *plan);

// New weights, and an optimiser that remembers nothing.
void learner_restart(NetworkLearner *learner, RandomKey key);

// Collective.
Status learner_keep(Job *job, const char *name, NetworkLearner *learner);

// For learner_backward on any learner of this description. The arena owns the result; check
// arena_status afterwards.
EarlySum *learner_sum_create(Comm comm, Arena *arena, const NetworkSpec *spec);

// Collective. Backpropagates, and sums the gradient and `loss` over the ranks. A layer's gradient
// travels while the layers below it are computed.
double learner_backward(EarlySum *sum, NetworkLearner *learner, NetworkPass *pass,
                        const OutputGradients *gradients, double loss);

// Applies the gradient, at a rate that rises briefly and then falls to zero along a cosine.
void learner_update(NetworkLearner *learner, int64_t step, int64_t steps);
