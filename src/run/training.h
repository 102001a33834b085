// train and mask from start to finish. Functions are collective.
#pragma once

#include "judge/column_shifts.h"
#include "model/model.h"
#include "run/labels.h"
#include "run/run.h"
#include "run/train_options.h"

// Declare as `SCOPED(training_release) Training training = {0};`, and do not move it.
typedef struct {
    TrainingArguments arguments; // resolved; a --target that is a file is taken out of its inputs
    Inputs inputs;               // its arena owns the arrays
    Labels labels;
    TrainingData data;
    TrainPlan plan;
    int64_t unlabelled_rows;
    Model model; // zeroed for mask
    TrainOutcome outcome;
    Previews previews;
    ColumnShifts columns; // none for images
    NameList codes;       // that auto added to --categorical
    Arena arena;          // for what outlasts an encoding of the tables
} Training;

void training_release(Training *training);

// Trains the model, which train_write then saves, if arguments->out names a file.
Status run_train(Run *run, const TrainingArguments *arguments, Training *training);
Status train_write(Run *run, const Training *training);

// The copies could be far larger than memory, so they are written as they are drawn.
Status run_mask(Run *run, const TrainingArguments *arguments, Training *training);

// Training clips the test rows, which would hide the very shifts that matter most. This reads them
// again.
Status training_unclipped_test(Comm comm, const Training *training, Arena *arena, RowMatrix *rows);

// The same rows of `all`, which are the test table's in some form, at every call.
Status training_sample_test(Comm comm, const Training *training, const Examples *all, Arena *arena,
                            Examples *sample);

// The method of the model that is kept, and a sentence or two on why.
Method training_method(const Training *training);

typedef struct {
    char text[WHY_SIZE + 128];
} Why;

Why training_why(const Training *training);

static inline bool training_has_model(const Training *training) {
    return !training->arguments.options.masker_only;
}
