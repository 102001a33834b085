// What a trained model or a set of masks is worth. Nothing here looks at test labels.
#pragma once

#include "judge/column_checks.h"
#include "train/outcome.h"
#include "train/plan.h"

typedef struct {
    const TrainPlan *plan;
    const TrainingData *data;
    const TrainOutcome *outcome;
    const Encoder *encoder;      // of the tables as they were recorded
    const ColumnShifts *columns; // NULL for images
    GraveWarnings warnings;
} TrainingFacts;

// Whether matching moved the mean test prediction so far that the user should know.
bool is_large_move(const Target *target, const MatchingOutcome *matching);

// About damage by matching, and a large move.
void warn_about_training(const Job *job, const TrainPlan *plan, const Target *target,
                         const TrainOutcome *outcome);

// `separation` is that of the last hidden layer; see measure_separation. NaN leaves its check out.
Verdict verdict_of_train(TrainingFacts facts, double separation);
Verdict verdict_of_mask(TrainingFacts facts, int64_t rows_written);
