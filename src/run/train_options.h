// The options that train and mask share.
#pragma once

#include "cli/command.h"
#include "run/input_options.h"
#include "train/plan.h"

typedef struct {
    InputArguments inputs;
    TrainOptions options;
    const char *out, *report, *weights, *group_by, *image;
    NumberList hidden, masker_hidden, temperature, sigma, masker_sigma, erase_area;
} TrainingArguments;

// Each is bound at the offset of a command's TrainingArguments.
extern const Option schedule_options[], masker_options[], image_options[];

// Local. Checks the options against each other, and completes arguments->options.
Status train_options_gather(const Session *session, TrainingArguments *arguments);

// Refuses the first of these options that was given, as having no effect `reason`. NULL ends them.
Status refuse_unused(const Session *session, const char *const *names, const char *reason);
