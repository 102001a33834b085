// The options by which commands name and read tables, and the loading that they share.
#pragma once

#include "cli/options.h"
#include "table/encoder.h"

// Zeroed, it holds the defaults.
typedef struct {
    const char *train, *test, *data;
    const char *target, *id;
    NameList columns, drop, categorical;
    Scaling scale;
    int64_t max_levels;

    NameList na, not_na;
    const char *delimiter, *skip_lines;
    HeaderChoice header;
    DecimalMark decimal;
    DateOrder date_order;

    bool keep_formulas; // for TablePlan
} InputArguments;

// Each is bound at the offset of a command's InputArguments:
//     {"Tables", pair_options, offsetof(Arguments, inputs)}
extern const Option pair_options[]; // --train, --test
extern const Option data_options[]; // --data, --id
extern const Option
    column_options[]; // --target, --id, --columns, --drop, --categorical, --scale...
extern const Option reading_options[]; // --na, --delimiter and the rest of the dialect
extern const Option writing_options[]; // --keep-formulas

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

// Local. Adds the resolved table options to the object for session_settle. Paths are left out,
// so that a checkpoint outlives a move of its inputs.
void inputs_add_settings(const InputArguments *arguments, json_t *settings);

// Local. What was read, for the summary's key "inputs": {"train", "test", "columns", "features",
// "test_only_levels"}. The caller owns the result.
json_t *inputs_describe(const Inputs *inputs);

// The lines that begin a text summary, from that object.
void inputs_print(const json_t *description);
