// Carries out a plan: trains the trees and every network, lets the guard choose, and describes the
// result.
#pragma once

#include "model/model.h"
#include "train/outcome.h"
#include "train/previews.h"

// Collective, and resumable. The arena owns the model's parameters and the outcome's arrays.
// `previews` may be NULL.
Status train_model(Job *job, const TrainPlan *plan, const TrainingData *data, Arena *arena,
                   Model *model, TrainOutcome *outcome, Previews *previews);
