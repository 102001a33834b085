#include "cli/inputs.h"

#include "base/text.h"
#include "cli/crash_guard.h"
#include "comm/memory.h"
#include "store/json.h"

#include <stdlib.h>
#include <string.h>

#define AT(member) offsetof(InputArguments, member)

const Option pair_options[] = {
    {"train", OPTION_INPUT, AT(train), "FILE",
     "The training table: delimited text, HDF5 (FILE or FILE:/dataset), .npy or IDX",
     .required = true},
    {"test", OPTION_INPUT, AT(test), "FILE", "The table that the model will be used on",
     .required = true},
    {0}};

const Option data_options[] = {
    {"data", OPTION_INPUT, AT(data), "FILE",
     "The table: delimited text, HDF5 (FILE or FILE:/dataset), .npy or IDX", .required = true},
    {"id", OPTION_TEXT, AT(id), "COLUMN", "Copied beside each output row"},
    {0}};

const Option column_options[] = {
    {"target", OPTION_INPUT, AT(target), "COLUMN",
     "The label: never a feature, and the test table need not have it"},
    {"id", OPTION_TEXT, AT(id), "COLUMN", "Never a feature; copied beside each output row"},
    {"columns", OPTION_NAMES, AT(columns), "A,B", "Use only these columns as features"},
    {"drop", OPTION_NAMES, AT(drop), "A,B", "Leave these columns out"},
    {"categorical", OPTION_NAMES, AT(categorical), "A,B",
     "Numbers that are codes. Text columns are categories without it"},
    {"scale", OPTION_CHOICE, AT(scale), "standard|minmax|none",
     "How numbers are scaled (default standard: mean 0 and deviation 1)"},
    {"max-levels", OPTION_INTEGER, AT(max_levels), "N",
     "The most features for one column of categories; rarer levels share one (default 100)",
     .least = 2, .most = TABLE_MOST_LEVELS},
    {0}};

const Option reading_options[] = {
    {"na", OPTION_NAMES, AT(na), "A,B",
     "Words or numbers that mean missing, besides empty, NA, NaN, NULL, ? and #N/A"},
    {"not-na", OPTION_NAMES, AT(not_na), "A,B", "Which of those usual words are real values"},
    {"delimiter", OPTION_TEXT, AT(delimiter), "CHAR",
     "What separates fields: one character, tab or space (default: detected)"},
    {"header", OPTION_CHOICE, AT(header), "auto|yes|no", "Whether the first row names the columns"},
    {"skip-lines", OPTION_TEXT, AT(skip_lines), "N",
     "Lines above the header or the first row (default: detected)"},
    {"decimal", OPTION_CHOICE, AT(decimal), "auto|point|comma", "The decimal mark"},
    {"date-order", OPTION_CHOICE, AT(date_order), "auto|dmy|mdy",
     "Whether 01/02/2024 starts with the day or the month"},
    {0}};

const Option writing_options[] = {
    {"keep-formulas", OPTION_FLAG, AT(keep_formulas), NULL,
     "In CSV, put no apostrophe before text that a spreadsheet would run as a formula"},
    {0}};

static Names names_of(NameList list) {
    return (Names){list.count, list.names};
}

static Status parse_delimiter(const char *text, char *delimiter) {
    static const char *const words[][2] = {{"tab", "\t"},  {"\\t", "\t"},      {"space", " "},
                                           {"comma", ","}, {"semicolon", ";"}, {"pipe", "|"}};
    for (int i = 0; i < LENGTH_OF(words); i++)
        text = strcmp(text, words[i][0]) == 0 ? words[i][1] : text;
    if (strlen(text) != 1 || strchr("\"\r\n", text[0]) || text[0] & 0x80)
        return REFUSE("--delimiter needs one ASCII character other than a quote, or the word tab "
                      "or space, not '%s'",
                      text);
    *delimiter = text[0];
    return STATUS_OK;
}

Status inputs_open_table(Job *job, const InputArguments *arguments, const char *path,
                         Table *table) {
    ReadOptions options = {.header = arguments->header,
                           .decimal = arguments->decimal,
                           .date_order = arguments->date_order,
                           .has_skip_lines = arguments->skip_lines != NULL,
                           .missing_words = names_of(arguments->na),
                           .real_words = names_of(arguments->not_na)};
    if (arguments->delimiter)
        TRY(parse_delimiter(arguments->delimiter, &options.delimiter));
    if (arguments->skip_lines)
        TRY(option_store(&(Option){"skip-lines", OPTION_INTEGER}, arguments->skip_lines,
                         &options.skip_lines, NULL));
    job_phase(job, "read");
    crash_guard_begin(path, job->comm.rank);
    const Status status = table_open(job->comm, path, &options, table);
    crash_guard_end();
    TRY(status);
    if (table->remark)
        job_warn(job, "%s", table->remark);
    return STATUS_OK;
}

static Status open_with_rows(Job *job, const InputArguments *arguments, const char *path,
                             Table *table) {
    TRY(inputs_open_table(job, arguments, path, table));
    if (table->rows.total == 0)
        return REFUSE("%s has no rows; check the step that wrote it", path);
    return STATUS_OK;
}

Status inputs_open(Job *job, const InputArguments *arguments, Inputs *inputs) {
    inputs->train_id = -1;
    TRY(open_with_rows(job, arguments, arguments->train, &inputs->train));
    if (arguments->test)
        TRY(open_with_rows(job, arguments, arguments->test, &inputs->test));
    int target;
    if (arguments->target)
        TRY(table_require(&inputs->train, arguments->target, "--target", &target));
    if (arguments->id)
        TRY(table_require(&inputs->train, arguments->id, "--id", &inputs->train_id));
    return STATUS_OK;
}

static Status check_fits(const Job *job, int64_t rows_here, int64_t rows, int64_t width) {
    char what[128];
    snprintf(what, sizeof what, "holding %s rows of %s features", text_count(rows).text,
             text_count(width).text);
    return memory_check(job->comm, (double)rows_here * (double)width * sizeof(float), what);
}

Status inputs_encode(Job *job, const InputArguments *arguments, EncoderPurpose purpose,
                     Inputs *inputs) {
    const EncoderOptions options = {purpose,
                                    arguments->scale,
                                    (int)arguments->max_levels,
                                    names_of(arguments->columns),
                                    names_of(arguments->drop),
                                    names_of(arguments->categorical),
                                    arguments->target,
                                    arguments->id};
    const Table *train = &inputs->train, *test = arguments->test ? &inputs->test : NULL;
    const int64_t rows_here = train->rows.count + inputs->test.rows.count;
    const int64_t rows = train->rows.total + inputs->test.rows.total;
    // A table that is far too large is refused before the pass that counts its features.
    const int least_width =
        options.columns.count > 0 ? options.columns.count - 2 : train->column_count - 3;
    TRY(check_fits(job, rows_here, rows, max_i64(least_width - options.drop.count, 1)));
    job_phase(job, "read");
    TRY(encoder_fit(job, train, test, &options, &inputs->encoder));
    TRY(check_fits(job, rows_here, rows, inputs->encoder.feature_count));
    job_phase(job, "encode");
    TRY(encoder_apply(job, &inputs->encoder, train, &inputs->arena, &inputs->train_rows));
    if (test)
        TRY(encoder_apply(job, &inputs->encoder, test, &inputs->arena, &inputs->test_rows));
    return STATUS_OK;
}

Status inputs_load(Job *job, const InputArguments *arguments, EncoderPurpose purpose,
                   Inputs *inputs) {
    TRY(inputs_open(job, arguments, inputs));
    return inputs_encode(job, arguments, purpose, inputs);
}

void inputs_release(Inputs *inputs) {
    table_close(&inputs->train);
    table_close(&inputs->test);
    encoder_release(&inputs->encoder);
    arena_release(&inputs->arena);
}

Status new_data_load(Job *job, const InputArguments *arguments, const Encoder *encoder,
                     NewData *data) {
    data->id = -1;
    TRY(open_with_rows(job, arguments, arguments->data, &data->table));
    if (arguments->id)
        TRY(table_require(&data->table, arguments->id, "--id", &data->id));
    TRY(check_fits(job, data->table.rows.count, data->table.rows.total, encoder->feature_count));
    job_phase(job, "encode");
    return encoder_apply(job, encoder, &data->table, &data->arena, &data->rows);
}

void new_data_release(NewData *data) {
    table_close(&data->table);
    arena_release(&data->arena);
}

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
    add_text(settings, "header", (const char *[]){NULL, "yes", "no"}[arguments->header]);
    add_text(settings, "decimal", (const char *[]){NULL, "point", "comma"}[arguments->decimal]);
    add_text(settings, "date_order", (const char *[]){NULL, "dmy", "mdy"}[arguments->date_order]);
}

json_t *inputs_describe(const Inputs *inputs) {
    const Encoder *encoder = &inputs->encoder;
    json_t *test_only = json_array();
    int categorical = 0;
    for (int s = 0; s < encoder->source_count; s++) {
        const SourceColumn *source = &encoder->sources[s];
        categorical += source->type == COLUMN_TEXT;
        if (source->test_only_levels > 0)
            json_array_append_new(test_only,
                                  json_pack("{s:s, s:i, s:f, s:s}", "column", source->name,
                                            "levels", source->test_only_levels, "share_of_rows",
                                            source->test_only_rate, "commonest",
                                            source->test_only_example));
    }
    return json_pack("{s:o, s:o?, s:i, s:i, s:i, s:o}", "train", table_describe(&inputs->train),
                     "test", inputs->test.path ? table_describe(&inputs->test) : NULL, "columns",
                     encoder->source_count, "categorical_columns", categorical, "features",
                     encoder->feature_count, "test_only_levels", test_only);
}

static void print_table(const char *title, const json_t *table) {
    if (json_is_object(table))
        printf("%-9s %s: %s rows\n", title, json_string_value(json_object_get(table, "path")),
               text_count(json_integer_value(json_object_get(table, "rows"))).text);
}

void inputs_print(const json_t *description) {
    print_table("Train:", json_object_get(description, "train"));
    print_table("Test:", json_object_get(description, "test"));
    const int columns = (int)json_number_at(description, "columns");
    printf("%-9s %s from %s column%s (%d categorical)\n",
           "Features:", text_count((int64_t)json_number_at(description, "features")).text,
           text_count(columns).text, columns == 1 ? "" : "s",
           (int)json_number_at(description, "categorical_columns"));
}
