// Training a masker for which masker_learns is true. Functions that take batches are collective.
#pragma once

#include "train/mask/masker.h"

NetworkLearner *masker_learner(const Masker *masker);

// MMD² between the test rows and the training rows under the relaxed mask
// b = sigmoid((logit + logistic noise) / temperature). Leaves its gradient in the learner, and in
// `mask` the hard mask, b > 1/2, which is what masker_draw would give for this key.
double masker_gradient(Masker *masker, RandomKey key, double temperature, const Batch *train,
                       const Batch *test, Mask *mask);

// masker_gradient at the step's temperature, then an update. Fails when the loss is not finite.
Status masker_step(Masker *masker, RandomKey key, int64_t step, const Batch *train,
                   const Batch *test, Mask *mask, double *mmd2);
