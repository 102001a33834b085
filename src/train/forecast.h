// The time that a plan will take.
#pragma once

#include "train/plan.h"

// Of one step on one rank: the masker's alone, and then the networks'.
typedef struct {
    double seconds[2];
} StepTimes;

// Collective. Takes about half a second, or two steps of each stage if they take longer.
Status train_time_steps(const Job *job, const TrainPlan *plan, const TrainingData *data,
                        StepTimes *times);

enum { TRAIN_FORECAST_PHASES = 3 };

// Local. Fills the phases that the plan has, as they would go on so many ranks, and counts them.
int train_forecast(const TrainPlan *plan, const TrainingData *data, StepTimes times, int ranks,
                   Phase phases[TRAIN_FORECAST_PHASES]);
