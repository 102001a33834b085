// What the train and mask commands share: options, the way from them to a plan, and summary text.
#pragma once

#include "cli/labels.h"
#include "cli/session.h"
#include "train/plan.h"

typedef struct {
    InputArguments inputs;
    TrainOptions options;
    const char *out, *report, *weights, *group_by, *image;
    NumberList hidden, masker_hidden, temperature, sigma, masker_sigma, erase_area;
} TrainingArguments;

// Each is bound at the offset of a command's TrainingArguments.
extern const Option schedule_options[], masker_options[], image_options[];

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

// Refuses the first of these options that was given, as having no effect `reason`. NULL ends them.
Status refuse_unused(const Session *session, const char *const *names, const char *reason);

void print_missing_rates(const json_t *summary);
