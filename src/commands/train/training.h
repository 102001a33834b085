// What train and mask share. Functions that take a job, a run or a communicator are collective,
// unless they say otherwise.
#pragma once

#include "commands/command.h"
#include "commands/shared/labels.h"
#include "commands/train/options.h"
#include "judge/training.h"
#include "model/model.h"

typedef struct {
    TrainingArguments arguments; // resolved; a --target that is a file is taken out of its inputs
    Inputs inputs;               // its arena owns the arrays
    Inputs for_kernel;           // until train has computed weights from them
    Labels labels;
    TrainingData data;
    TrainPlan plan;
    int64_t unlabelled_rows;
    bool undoes_copies; // the training rows' weights are for that
    Model model;        // zeroed for mask
    TrainOutcome outcome;
    ExpectedError expected;
    Previews previews;
    ColumnShifts columns;    // none for images
    const char *held_out_by; // the column whose clusters or groups are held out whole, or NULL
    Names codes;             // that auto added to --categorical
    Arena arena;             // for what outlasts an encoding of the tables
} Training;

void training_release(void *state);

// Checks the options against each other, and reads both tables and any weights.
Status training_load(Run *run, Training *training);

// Its middle part, from the files to training->data.
Status training_read_rows(Run *run, Training *training);

// Makes the plan, and settles the run with it and with `settings`, which it steals.
Status training_settle(Run *run, json_t *settings, Training *training);

// Adds to --categorical the columns of whole numbers that act as codes, and counts them
// in training->codes. The tables must then be encoded again.
Status hints_take_codes(const Job *job, Training *training);

// Gives the model its own encoder for the columns under --drifted, and test rows to suit.
Status training_take_drifted(const Job *job, Training *training);

// Takes the coarsest groups that a column which was left out for its new values gives, if they are
// coarser than the clusters of the training rows, for the rows that are held out together.
Status training_find_new_groups(const Job *job, Training *training);

// Where rows are repeated in the training table alone, holds each out with its copies, and weighs
// down a class that was copied to balance the table.
Status training_take_twins(const Job *job, Training *training);

// Names --log-target for a positive target with a long tail.
void hints_note_skew(const Job *job, const TrainingData *data);

// Once labels and weights are final: fills training->columns, and narrows the layout's ranges.
Status training_measure_cover(Job *job, Training *training);

// Local. All but the warnings.
static inline TrainingFacts training_facts(const Training *training) {
    return (TrainingFacts){.plan = &training->plan,
                           .data = &training->data,
                           .outcome = &training->outcome,
                           .expected = &training->expected,
                           .encoder = &training->inputs.encoder,
                           .columns = training->columns.count > 0 ? &training->columns : NULL};
}

// Fills training->expected, once there is a model. If that finds many test rows unmatched, it also
// evens out a blend.
Status training_expect_error(const Job *job, Training *training);

// Gives the training rows the weights of --method weighted, which the job then keeps in the
// caller's scope. The second adds that work to a dry run.
Status training_weigh(Run *run, Training *training);
Status training_forecast_weights(Run *run, const Training *training);

// Fills the run's forecast of time and memory, in place of training.
Status training_dry_run(Run *run, const Training *training);

// Sets the run's verdict.
void training_judge(Run *run, Training *training);

// Local. What that needs on a rank.
double training_judge_bytes(const Training *training, Comm comm, bool is_weighted);

// The same rows of `all`, which are the test table's, at every call.
Status training_sample_test(Comm comm, const Training *training, const Examples *all, Arena *arena,
                            Examples *sample);

static inline bool training_has_model(const Training *training) {
    return !training->arguments.options.masker_only;
}

// Local. The keys that both commands have, and then all of train's.
json_t *training_to_json(const Run *run, const Training *training);
json_t *train_to_json(const Run *run, const void *state);

void print_missing_rates(const Training *training);
void train_print(const void *state);

Status training_page(Run *run, const void *state, FILE *out);
