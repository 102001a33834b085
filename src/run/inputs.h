// The loading of tables that commands share.
#pragma once

#include "run/input_options.h"

// Declare as `SCOPED(inputs_release) Inputs inputs = {0};`.
typedef struct {
    Table train, test;
    int train_id; // -1 without --id
    Encoder encoder;
    RowMatrix train_rows, test_rows;
    Arena arena; // owns the matrices; callers may add to it
} Inputs;

// Collective. Opens --train and --test, fits the encoder, checks that the matrices fit in memory
// and encodes both, in the phases "read" and "encode". Refuses a table with no rows.
Status inputs_load(Job *job, const InputArguments *arguments, EncoderPurpose purpose,
                   Inputs *inputs);

// Its two halves, for a caller that looks at the tables before choosing the purpose.
Status inputs_open(Job *job, const InputArguments *arguments, Inputs *inputs);
Status inputs_encode(Job *job, const InputArguments *arguments, EncoderPurpose purpose,
                     Inputs *inputs);

void inputs_release(Inputs *inputs);

// Collective. Opens any other table under the same dialect flags.
Status inputs_open_table(Job *job, const InputArguments *arguments, const char *path, Table *table);

// Declare as `SCOPED(new_data_release) NewData data = {0};`.
typedef struct {
    Table table;
    int id; // -1 without --id
    RowMatrix rows;
    Arena arena;
} NewData;

// Collective. Opens --data and applies a stored encoder.
Status new_data_load(Job *job, const InputArguments *arguments, const Encoder *encoder,
                     NewData *data);
void new_data_release(NewData *data);

// Local. What was read, for the summary's key "inputs": {"train", "test", "columns", "features",
// "test_only_levels"}. The caller owns the result.
json_t *inputs_describe(const Inputs *inputs);
