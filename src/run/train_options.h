// The options of train and mask, and the rules between them.
#pragma once

#include "run/input_options.h"
#include "train/copies.h"

// Start from train_default_arguments or mask_default_arguments.
typedef struct {
    InputArguments inputs;
    TrainOptions options; // training_resolve_options completes it from the fields below
    const char *out, *weights, *group_by, *image;
    NumberList hidden, masker_hidden, temperature, masker_sigma, erase_area;
    NumberList sigma; // its count is NOT_GIVEN, or 0 for the median distance
    int method, arch; // a Method and an Architecture, or NOT_GIVEN
    int task;         // of train: a TaskKind, less one
    bool log_target;
    CopiesPlan copies; // of mask
} TrainingArguments;

TrainingArguments train_default_arguments(void);
TrainingArguments mask_default_arguments(void);

// Local. Under the defaults of release 0.1, for a job that it began.
void training_keep_old_defaults(TrainingArguments *arguments);

// Both are local, and refuse an option that would have no effect. The second is for when the
// tables are open.
Status training_resolve_options(TrainingArguments *arguments);
Status training_choose_architecture(TrainingArguments *arguments, bool has_images);
