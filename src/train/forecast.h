// The time and the memory that a plan will take.
#pragma once

#include "train/plan.h"

enum { TRAIN_FORECAST_PHASES = 2 };

// Collective. Takes about half a second, or two steps of each stage if they take longer. Fills the
// phases that the plan has, as they would go on `ranks` ranks.
Status train_forecast(Comm comm, const TrainPlan *plan, const TrainingData *data, int ranks,
                      Phase phases[TRAIN_FORECAST_PHASES], int *phase_count);
