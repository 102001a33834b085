// The loading of tables that commands share.
#pragma once

#include "commands/shared/input_options.h"
#include "mmd/encoded_pair.h"
#include "stats/clusters/clusters.h"

// Declare as `SCOPED(inputs_release) Inputs inputs = {0};`.
typedef struct Inputs {
    Table train, test;
    bool has_arms;             // in place of a test table: `train` holds the rows of both matrices
    const char *margins;       // in place of a test table: the file's name
    int train_id;              // -1 without --id
    bool may_hold_label;       // nothing that the user said keeps a label out of the features
    bool has_copies;           // of rows, which were passed over in the search for codes
    bool seeks_breaks;         // see EncoderOptions
    bool seeks_shift;          // any difference between the tables is a finding
    RowWeights weights[2];     // of the training and the test rows; the matrices have them too
    double effective_rows[2];  // under those weights
    const char *way_to_stream; // advice for a job whose matrices do not fit, or NULL
    Encoder encoder;
    Frame frames[2];           // of the training and the test rows
    struct Inputs *for_kernel; // if set, it gets a kernel's encoder and frames from the same passes
    Arena arena;               // owns the matrices; callers may add to it

    // See commands/shared/clusters.h.
    Clusters clusters;
    bool takes_cluster;
    const char *cluster_name;  // the column of --cluster that a table has, or an evident key
    const char *side_names[2]; // under has_arms, of the two frames
} Inputs;

// As in "the training rows".
static inline const char *inputs_side_name(const Inputs *inputs, int side) {
    return inputs->side_names[side] ? inputs->side_names[side] : side == 0 ? "training" : "test";
}

// Collective. The first opens --train and --test, and refuses a table with no rows. The second fits
// the encoder, checks that the matrices fit in memory and encodes both tables.
Status inputs_open(Job *job, const InputArguments *arguments, Inputs *inputs);
Status inputs_encode(Job *job, const InputArguments *arguments, EncoderPurpose purpose,
                     Inputs *inputs);

// Collective. The two halves of inputs_encode, for a job that checks the memory itself.
Status inputs_fit(Job *job, const InputArguments *arguments, EncoderPurpose purpose,
                  Inputs *inputs);
Status inputs_apply(Job *job, Inputs *inputs);

// Local. The place among the sources of the column that a flag names.
Status inputs_find_feature(const Inputs *inputs, const char *flag, const char *name, int *source);

void inputs_release(Inputs *inputs);

// Collective. Every table is opened here, under the dialect flags. The second refuses one with no
// rows.
Status inputs_open_table(Job *job, const InputArguments *arguments, const char *path, Table *table);
Status inputs_open_rows(Job *job, const InputArguments *arguments, const char *path, Table *table);

// Local.
json_t *inputs_to_json(const Inputs *inputs); // the caller owns the result
