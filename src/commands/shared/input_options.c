#include "commands/shared/input_options.h"

#include "store/json.h"

#define AT(member) offsetof(InputArguments, member)
#define OTHER_FORMATS                                                                              \
    "Parquet, HDF5 (FILE or FILE:/dataset), .npy or IDX, or a folder or quoted glob of them"

const Option pair_options[] = {{"train", OPTION_INPUT, AT(train), "FILE",
                                "The training table: delimited text, " OTHER_FORMATS,
                                .required = true},
                               {"test", OPTION_INPUT, AT(test), "FILE",
                                "The table that the model will be used on", .required = true},
                               {0}};

const Option row_weight_options[] = {
    {"train-weights", OPTION_INPUT, AT(train_weights), "COLUMN|FILE",
     .help = "The training rows' design weights, such as a survey's. Only their ratios matter"},
    {"test-weights", OPTION_INPUT, AT(test_weights), "COLUMN|FILE",
     .help =
         "The same for the test rows. Neither column is a feature, or needed in the other table"},
    {"train-counts", OPTION_INPUT, AT(train_counts), "COLUMN|FILE",
     .help = "In place of weights: how many units each training row stands for, as in a table of "
             "cells"},
    {"test-counts", OPTION_INPUT, AT(test_counts), "COLUMN|FILE",
     .help = "The same for the test rows"},
    {0}};

const Option cluster_options[] = {
    {"cluster", OPTION_TEXT, AT(cluster), "COLUMN|none",
     .help = "Rows that share a value of it are one draw. Never a feature, and either table may "
             "lack it (default: repeated rows and evident clusters are found)"},
    {0}};

const Option data_options[] = {
    {"data", OPTION_INPUT, AT(data), "FILE", "The table: delimited text, " OTHER_FORMATS,
     .required = true},
    {"id", OPTION_TEXT, AT(id), "COLUMN",
     .help = "Copied beside each output row (default: the model's, if it is there)"},
    {0}};

const Option operand_options[] = {{"data", OPTION_INPUT, AT(data), "FILE",
                                   "Delimited text, " OTHER_FORMATS, .required = true,
                                   .is_operand = true},
                                  {0}};

const Option column_options[] = {
    {"target", OPTION_INPUT, AT(target), "COLUMN",
     .help = "The label: never a feature, and the test table need not have it"},
    {"id", OPTION_TEXT, AT(id), "COLUMN",
     .help = "Never a feature; copied beside each weight, prediction or masked row"},
    {"columns", OPTION_NAMES, AT(columns), "A,B", .help = "Use only these columns as features"},
    {"drop", OPTION_NAMES, AT(drop), "A,B", .help = "Leave these columns out"},
    {"keep", OPTION_NAMES, AT(keep), "A,B",
     .help = "Take these columns as they are, even if they look like ids, times or labels, or hold "
             "fill values"},
    {"categorical", OPTION_NAMES, AT(categorical), "A,B",
     .help = "Numbers that are codes. Text columns are categories without it"},
    {"scale", OPTION_CHOICE, AT(scale), "standard|minmax|none",
     .help = "How numbers are scaled (default standard: mean 0 and deviation 1)"},
    {"max-levels", OPTION_INTEGER, AT(max_levels), "N",
     "The most features for one column of categories; rarer levels share one (default 100)",
     .min = 2, .max = TABLE_MAX_LEVELS},
    {0}};

const Option reading_options[] = {
    {"na", OPTION_NAMES, AT(reading.missing_words), "A,B",
     .help = "Words or numbers that mean missing, besides empty, NA, NaN, NULL, ? and #N/A"},
    {"not-na", OPTION_NAMES, AT(reading.real_words), "A,B",
     .help =
         "Which of those words, or of the marks such as - and None among numbers, are real values"},
    {"encoding", OPTION_TEXT, AT(reading.encoding), "NAME",
     .help = "The encoding of text that is not UTF-8, such as windows-1252 or shift_jis"},
    {"delimiter", OPTION_TEXT, AT(delimiter), "CHAR",
     .help = "What separates fields: one character, tab or space (default: detected)"},
    {"header", OPTION_CHOICE, AT(reading.header), "auto|yes|no",
     .help = "Whether the first row names the columns"},
    {"header-lines", OPTION_INTEGER, AT(reading.header_lines), "N",
     "Lines in the header, of which the first names the columns (default 1)", .min = 1,
     .max = TABLE_MAX_HEADER_LINES},
    {"skip-lines", OPTION_TEXT, AT(skip_lines), "N",
     .help = "Lines above the header or the first row (default: detected)"},
    {"empty-rows", OPTION_CHOICE, AT(reading.empty_rows), "auto|skip|keep",
     .help = "Whether to leave out rows whose every cell is missing"},
    {"total-rows", OPTION_CHOICE, AT(reading.total_rows), "auto|skip|keep",
     .help = "Whether to leave out first and last rows that are labelled as totals (default: if "
             "they add up)"},
    {"decimal", OPTION_CHOICE, AT(reading.decimal), "auto|point|comma", .help = "The decimal mark"},
    {"date-order", OPTION_CHOICE, AT(reading.date_order), "auto|dmy|mdy",
     .help = "Whether 01/02/2024 starts with the day or the month"},
    {"part-order", OPTION_CHOICE, AT(reading.part_order), "auto|bytes|natural",
     .help = "Of a folder's parts: p10 before p2, as in pandas, or after it. auto is bytes, but "
             "refuses a file of weights or labels that could be in either"},
    {"all-files", OPTION_FLAG, AT(reading.takes_all_files), NULL,
     .help = "In a folder or glob, also read the files that look like copies or backups"},
    {0}};

const Option writing_options[] = {
    {"keep-formulas", OPTION_FLAG, AT(keep_formulas), NULL,
     .help = "In CSV, put no apostrophe before text that a spreadsheet would run as a formula"},
    {0}};

const Option memory_options[] = {
    {"memory", OPTION_TEXT, AT(memory), "SIZE",
     .help = "Keep each rank within this, such as 2G, by streaming the tables from disk (default: "
             "stream them if they do not fit)"},
    {"scratch", OPTION_TEXT, AT(scratch), "FOLDER",
     .help = "Where streamed tables are kept, best on each node's own disk (default: $TMPDIR)"},
    {0}};

void options_add_settings(const Option *options, const void *arguments, json_t *settings) {
    for (const Option *option = options; option->name; option++) {
        const void *field = (const char *)arguments + option->offset;
        const Names *list = field;
        json_t *value = NULL;
        if (option->type == OPTION_NAMES && list->count > 0)
            value = json_texts(*list);
        else if (option->type == OPTION_CHOICE && *(const int *)field > 0)
            value = json_string(text_choice(option->value, *(const int *)field).text);
        else if (option->type == OPTION_INTEGER && *(const int64_t *)field > 0)
            value = json_integer(*(const int64_t *)field);
        else if (option->type == OPTION_TEXT && *(const char *const *)field)
            value = json_text(*(const char *const *)field);
        ShortText key = {0};
        for (int i = 0; option->name[i]; i++)
            key.text[i] = (char)(option->name[i] == '-' ? '_' : option->name[i]);
        if (value)
            json_object_set_new(settings, key.text, value);
    }
}

void inputs_add_settings(const InputArguments *arguments, json_t *settings) {
    if (arguments->train)
        json_object_update_new(settings,
                               json_pack("{s:s, s:i, s:o*}", "scale", "standard", "max_levels",
                                         ENCODER_DEFAULT_LEVELS, "target",
                                         arguments->target ? json_text(arguments->target) : NULL));
    options_add_settings(cluster_options, arguments, settings);
    options_add_settings(column_options, arguments, settings);
    options_add_settings(reading_options, arguments, settings);
    // A job is the same in any encoding of its tables, whose descriptions name theirs.
    json_object_del(settings, "encoding");
}
