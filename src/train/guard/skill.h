// How much better than a constant a model predicts rows that lack what the test rows lack.
#pragma once

#include "model/model.h"
#include "train/guard/validation.h"
#include "train/outcome.h"

// Collective. On tables, the held-out rows get the pattern masker's masks whatever the method, so
// that all methods face the same rows. The arena owns the result's arrays.
Status assess_skill(const Job *job, const TrainPlan *plan, const Model *model,
                    const Validation *validation, Arena *arena, Rehearsal *rehearsal);
