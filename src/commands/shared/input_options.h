// The options by which commands name and read tables.
#pragma once

#include "base/option.h"
#include "encode/encoder.h"

// Zeroed, it holds the defaults.
typedef struct {
    const char *train, *test, *data;
    const char *target, *id;
    const char *cluster;                      // a column, or "none"
    const char *by;                           // parts the rows, and may be a feature too
    const char *train_weights, *test_weights; // a column or a file
    const char *train_counts, *test_counts;   // likewise
    Names columns, drop, keep, categorical;
    Names set_aside;       // read, but never features
    bool needs_true_means; // see EncoderOptions
    Scaling scale;
    int64_t max_levels;

    ReadOptions reading; // opening a table fills in the use, and what these two say
    const char *delimiter, *skip_lines;

    const char *memory, *scratch; // see commands/shared/streaming.h

    bool keep_formulas; // for TablePlan
} InputArguments;

// Each is bound at the offset of a command's InputArguments:
//     {"Tables", pair_options, offsetof(Arguments, inputs)}
extern const Option pair_options[];       // --train, --test
extern const Option row_weight_options[]; // --train-weights, --test-weights and the two of counts
extern const Option cluster_options[];    // --cluster
extern const Option data_options[];       // --data, --id
extern const Option operand_options[];    // FILE, as `data`
extern const Option column_options[];     // --target, --id, --columns, --drop, --scale...
extern const Option reading_options[];    // --na, --delimiter and the rest of the dialect
extern const Option writing_options[];    // --keep-formulas
extern const Option memory_options[];     // --memory, --scratch

// The flag that gives the rows of the training table (0) or the test table (1) their own weights.
static inline const char *row_weight_flag(const InputArguments *arguments, int side) {
    return side == 0 ? (arguments->train_counts ? "--train-counts" : "--train-weights")
                     : (arguments->test_counts ? "--test-counts" : "--test-weights");
}

// Both are local, and add to the object for run_settle. The first takes a table's lists, choices,
// whole numbers and texts, unless they are empty or 0. Paths are left out, so that a checkpoint
// outlives a move of its inputs.
void options_add_settings(const Option *options, const void *arguments, json_t *settings);
void inputs_add_settings(const InputArguments *arguments, json_t *settings);
