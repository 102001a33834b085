// How far apart the tables are under the two MMD terms, for a run that minimised neither.
#pragma once

#include "model/model.h"
#include "train/plan.h"

// Both are MMD² on one batch of each table.
typedef struct {
    double masked; // between the masked training rows and the test rows
    double hidden; // the same in the last hidden layer of the first member
} BatchGaps;

// Collective. `model` may be NULL.
Status gaps_measure(const TrainPlan *plan, Masker *masker, const Model *model, BatchGaps *gaps);
