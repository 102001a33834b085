// The options of train and mask, and the rules between them.
#pragma once

#include "kmm/kmm.h"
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
    KmmKernel kernel; // of the weights that train computes
    bool log_target;
    CopiesPlan copies; // of mask
} TrainingArguments;

TrainingArguments train_default_arguments(void);
TrainingArguments mask_default_arguments(void);

static inline bool training_computes_weights(const TrainingArguments *arguments) {
    return arguments->method == METHOD_WEIGHTED && !arguments->weights;
}

// Both are local, and refuse an option that would have no effect. The second is for when the
// tables are open.
Status training_resolve_options(TrainingArguments *arguments);
Status training_choose_architecture(TrainingArguments *arguments, bool has_images);
