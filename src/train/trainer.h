// Carries out a plan: trains every member, lets the guard choose, and describes the result.
#pragma once

#include "model/model.h"
#include "train/previews.h"

// Collective, and resumable. The arena owns the model's parameters. `summary` gains "lambda",
// "validation", "matching" (if the method matches), "missing_rates" (if it masks) and "history".
// `specimens` may be NULL.
Status train_model(Job *job, const TrainPlan *plan, const TrainingData *data, Arena *arena,
                   Model *model, json_t *summary, Specimens *specimens);
