// What a trained model or a set of masks is worth. Nothing here looks at test labels.
#pragma once

#include "judge/column_checks.h"
#include "judge/expected_error.h"
#include "train/outcome.h"
#include "train/plan.h"

typedef struct {
    const TrainPlan *plan;
    const TrainingData *data;
    const TrainOutcome *outcome;
    const ExpectedError *expected;
    const Encoder *encoder;      // of the tables as they were recorded
    const ColumnShifts *columns; // NULL for images
    GraveWarnings warnings;
} TrainingFacts;

// The share of the test rows whose cell lies where training has none, beyond what chance gives.
double uncovered_share(TrainingFacts facts, const ColumnShift *column);

// Whether its values seem to be days or weeks, whose rows share what happened then.
bool names_days(const SourceColumn *source);

// Whether the tables overlap enough for the forecast to stand.
bool error_is_known(TrainingFacts facts);

// Whether matching moved the mean test prediction so far that the user should know.
bool is_large_move(const Target *target, const MatchingOutcome *matching);

// About damage by matching, and a large move.
void warn_about_training(const Job *job, const TrainPlan *plan, const Target *target,
                         const TrainOutcome *outcome);

// `separation` is that of the last hidden layer; see measure_separation. NaN leaves its check out.
Verdict verdict_of_train(TrainingFacts facts, double separation);
Verdict verdict_of_mask(TrainingFacts facts, int64_t rows_written);
