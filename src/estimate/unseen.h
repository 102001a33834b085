// The part of the target that is like an arm's rows which lack the outcome, and like none that
// have it. There an estimate rests on the outcome model alone.
#pragma once

#include "estimate/response.h"

// Collective. Its share. `chances` and `lifts` are for each of the arm's rows, and `usual` is their
// mean chance of having the outcome.
Status unseen_share(Comm comm, const Study *study, int arm, const Outcome *outcome,
                    const float *chances, const float *lifts, double usual, double *share);
