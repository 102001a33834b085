#include "train/learner.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

// Both optimisers take their largest steps first, before they know the gradient's size.
static const double rising_share = 0.02;

NetworkLearner learner_create(Arena *arena, const LearnerPlan *plan) {
    const int64_t count = network_spec_parameters(&plan->spec);
    NetworkLearner learner = {.plan = plan,
                              .network = network_create(arena, &plan->spec),
                              .optimiser = optimiser_create(arena, plan->optimiser, count),
                              .gradient = ARENA_ARRAY(arena, float, count + 1)};
    learner.optimiser.weight_decay = plan->weight_decay;
    return learner;
}

void learner_restart(NetworkLearner *learner, RandomKey key) {
    network_initialise(&learner->network, key, learner->plan->gain);
    memset(learner->optimiser.state, 0, learner->optimiser.state_count * sizeof(float));
}

Status learner_keep(Job *job, const char *name, NetworkLearner *learner) {
    char path[64];
    snprintf(path, sizeof path, "%s/parameters", name);
    TRY(job_keep(job, path, VALUE_FLOAT, learner->network.parameter_count,
                 learner->network.parameters));
    snprintf(path, sizeof path, "%s/optimiser", name);
    return job_keep(job, path, VALUE_FLOAT, learner->optimiser.state_count,
                    learner->optimiser.state);
}

EarlySum *learner_sum_create(Comm comm, Arena *arena, const NetworkSpec *spec) {
    return early_sum_create(comm, arena, network_spec_parameters(spec) + 1);
}

static void offer(void *sum, float *gradient, int64_t first) {
    early_sum_offer(sum, gradient, first);
}

double learner_backward(EarlySum *sum, NetworkLearner *learner, NetworkPass *pass,
                        const OutputGradients *gradients, double loss) {
    const int64_t count = learner->network.parameter_count;
    learner->gradient[count] = (float)loss;
    network_backward(&learner->network, pass, gradients, learner->gradient, NULL,
                     &(GradientListener){offer, sum});
    early_sum_finish(sum, learner->gradient);
    return learner->gradient[count];
}

void learner_update(NetworkLearner *learner, int64_t step, int64_t steps) {
    const double rise = fmin(1, (double)(step + 1) / (rising_share * (double)steps));
    const double fall = (1 + cos(M_PI * (double)step / (double)steps)) / 2;
    optimiser_step(&learner->optimiser, step, learner->plan->rate * rise * fall, learner->gradient,
                   learner->network.parameters);
}
