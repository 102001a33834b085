#include "commands/shared/input_options.h"

#include "store/json.h"

#define AT(member) offsetof(InputArguments, member)

const Option pair_options[] = {{"train", OPTION_INPUT, AT(train), "FILE",
                                "The training table: delimited text, Parquet, HDF5 (FILE or "
                                "FILE:/dataset), .npy or IDX, or a folder or quoted glob of them",
                                .required = true},
                               {"test", OPTION_INPUT, AT(test), "FILE",
                                "The table that the model will be used on", .required = true},
                               {0}};

const Option row_weight_options[] = {
    {"train-weights", OPTION_INPUT, AT(train_weights), "COLUMN|FILE",
     .help =
         "The training rows' own weights, such as a survey's. Whole numbers count repeated rows"},
    {"test-weights", OPTION_INPUT, AT(test_weights), "COLUMN|FILE",
     .help =
         "The same for the test rows. Neither column is a feature, or needed in the other table"},
    {0}};

const Option data_options[] = {
    {"data", OPTION_INPUT, AT(data), "FILE",
     "The table: delimited text, Parquet, HDF5 (FILE or FILE:/dataset), .npy or IDX, or a folder "
     "or quoted glob of them",
     .required = true},
    {"id", OPTION_TEXT, AT(id), "COLUMN",
     .help = "Copied beside each output row (default: the model's, if it is there)"},
    {0}};

const Option column_options[] = {
    {"target", OPTION_INPUT, AT(target), "COLUMN",
     .help = "The label: never a feature, and the test table need not have it"},
    {"id", OPTION_TEXT, AT(id), "COLUMN", .help = "Never a feature; copied beside each output row"},
    {"columns", OPTION_NAMES, AT(columns), "A,B", .help = "Use only these columns as features"},
    {"drop", OPTION_NAMES, AT(drop), "A,B", .help = "Leave these columns out"},
    {"categorical", OPTION_NAMES, AT(categorical), "A,B",
     .help = "Numbers that are codes. Text columns are categories without it"},
    {"scale", OPTION_CHOICE, AT(scale), "standard|minmax|none",
     .help = "How numbers are scaled (default standard: mean 0 and deviation 1)"},
    {"max-levels", OPTION_INTEGER, AT(max_levels), "N",
     "The most features for one column of categories; rarer levels share one (default 100)",
     .min = 2, .max = TABLE_MAX_LEVELS},
    {0}};

const Option reading_options[] = {
    {"na", OPTION_NAMES, AT(na), "A,B",
     .help = "Words or numbers that mean missing, besides empty, NA, NaN, NULL, ? and #N/A"},
    {"not-na", OPTION_NAMES, AT(not_na), "A,B",
     .help = "Which of those usual words are real values"},
    {"delimiter", OPTION_TEXT, AT(delimiter), "CHAR",
     .help = "What separates fields: one character, tab or space (default: detected)"},
    {"header", OPTION_CHOICE, AT(header), "auto|yes|no",
     .help = "Whether the first row names the columns"},
    {"header-lines", OPTION_INTEGER, AT(header_lines), "N",
     "Lines in the header, of which the first names the columns (default 1)", .min = 1,
     .max = TABLE_MAX_HEADER_LINES},
    {"skip-lines", OPTION_TEXT, AT(skip_lines), "N",
     .help = "Lines above the header or the first row (default: detected)"},
    {"decimal", OPTION_CHOICE, AT(decimal), "auto|point|comma", .help = "The decimal mark"},
    {"date-order", OPTION_CHOICE, AT(date_order), "auto|dmy|mdy",
     .help = "Whether 01/02/2024 starts with the day or the month"},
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

static void add_text(json_t *settings, const char *key, const char *text) {
    if (text)
        json_object_set_new(settings, key, json_text(text));
}

static void add_names(json_t *settings, const char *key, NameList list) {
    if (list.count == 0)
        return;
    json_t *names = json_array();
    for (int i = 0; i < list.count; i++)
        json_array_append_new(names, json_text(list.names[i]));
    json_object_set_new(settings, key, names);
}

void inputs_add_settings(const InputArguments *arguments, json_t *settings) {
    if (arguments->train) {
        add_text(settings, "scale", scaling_name(arguments->scale));
        json_object_set_new(
            settings, "max_levels",
            json_integer(arguments->max_levels ? arguments->max_levels : ENCODER_DEFAULT_LEVELS));
    }
    add_text(settings, "target", arguments->target);
    add_text(settings, "id", arguments->id);
    add_names(settings, "columns", arguments->columns);
    add_names(settings, "drop", arguments->drop);
    add_names(settings, "categorical", arguments->categorical);
    add_names(settings, "na", arguments->na);
    add_names(settings, "not_na", arguments->not_na);
    add_text(settings, "delimiter", arguments->delimiter);
    add_text(settings, "skip_lines", arguments->skip_lines);
    if (arguments->header_lines > 0)
        json_object_set_new(settings, "header_lines", json_integer(arguments->header_lines));
    add_text(settings, "header", (const char *[]){NULL, "yes", "no"}[arguments->header]);
    add_text(settings, "decimal", (const char *[]){NULL, "point", "comma"}[arguments->decimal]);
    add_text(settings, "date_order", (const char *[]){NULL, "dmy", "mdy"}[arguments->date_order]);
}
