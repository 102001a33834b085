// Trains an ensemble with its members spread over the ranks. A rank that has members holds a copy
// of the training table and sends no message for a step, so any ranks give the same bits.
#pragma once

#include "train/loop.h"

// Collective, and resumable. Fills in the members and totals of plan_predictor_count ensembles, and
// adds the members' losses to the history.
Status spread_train(Job *job, const TrainPlan *plan, const TrainingData *data,
                    EnsembleTotals *ensembles, History *history);
