// The way from the options of train and mask to their data and their plan.
#pragma once

#include "run/labels.h"
#include "run/train_options.h"

// Declare as `SCOPED(training_release) Training training = {0};`.
typedef struct {
    Inputs inputs;
    Labels labels;
    TrainingData data;
    TrainPlan plan;
} Training;

// Collective. Checks the options against each other, and reads both tables and any weights.
// A --target that is a file is taken out of arguments->inputs.
Status training_load(Session *session, TrainingArguments *arguments, Training *training);

// Collective. Makes the plan, and settles the session with it and with `settings`, which it steals.
Status training_settle(Session *session, TrainingArguments *arguments, json_t *settings,
                       Training *training);

void training_release(Training *training);
