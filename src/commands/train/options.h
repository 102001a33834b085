// The options of train and mask, and the rules between them.
#pragma once

#include "base/option_set.h"
#include "commands/shared/input_options.h"
#include "kmm/kmm.h"
#include "train/copies.h"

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
    Names drifted;
    CopiesPlan copies; // of mask
} TrainingArguments;

extern const Option schedule_options[], masker_options[], image_options[];

void training_set_defaults(void *arguments);

static inline bool training_computes_weights(const TrainingArguments *arguments) {
    return arguments->method == METHOD_WEIGHTED && !arguments->weights;
}

// Both are local, and refuse an option that would have no effect. The second is for when the
// tables are open.
Status training_resolve_options(const OptionSet *set, TrainingArguments *arguments);
Status training_choose_architecture(const OptionSet *set, TrainingArguments *arguments,
                                    bool has_images);

// Local. Once the target is known: the default does without trees for very many classes.
Status training_suit_classes(TrainingArguments *arguments, int classes);
