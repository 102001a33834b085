// The boosted trees of a model, fitted to masked copies of the training rows.
#pragma once

#include "boost/fit_forest.h"
#include "train/guard/validation.h"
#include "train/history.h"

typedef struct {
    Forest forest;
    ForestProgress progress;
} TrainedTrees;

// Collective, and resumable: it keeps its state in the caller's scope, so do not move `trees`. The
// arena owns the forest.
Status trees_train(Job *job, const TrainPlan *plan, const Validation *validation, Arena *arena,
                   TrainedTrees *trees);

// Local. The held-out loss by round, in the units of the networks' task loss.
LossCurve trees_curve(const TrainedTrees *trees, const Target *target);

// Local. What a rank needs for a table of so many rows, were it masked as often as any.
EnsembleBytes trees_bytes_needed(int64_t rows, int width, int outputs, int ranks);

// Local. A guess at the time.
Phase trees_forecast(const TrainPlan *plan, const TrainingData *data, int ranks);
