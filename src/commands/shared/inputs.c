#include "commands/shared/inputs.h"

#include "base/text.h"
#include "comm/memory.h"
#include "commands/shared/row_weights.h"
#include "stats/moments.h"
#include "store/json.h"
#include "table/rows/real_rows.h"

#include <string.h>

#define NEVER_FEATURES(in)                                                                         \
    {                                                                                              \
        (in)->target, (in)->id, (in)->train_weights, (in)->test_weights, (in)->train_counts,       \
            (in)->test_counts, (in)->cluster                                                       \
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

static Status open_quietly(Job *job, const InputArguments *arguments, const char *path,
                           Table *table) {
    ReadOptions options = arguments->reading;
    options.id = arguments->id;
    options.has_skip_lines = arguments->skip_lines != NULL;
    SCOPED_ARENA(scratch);
    const char *named[] = NEVER_FEATURES(arguments);
    const Names aside = arguments->set_aside;
    const int count = LENGTH_OF(named) + aside.count + 1;
    const char **others = ARENA_ARRAY(&scratch, const char *, count);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    for (int i = 0; i < count - 1; i++)
        others[i] = i < aside.count ? aside.names[i] : named[i - aside.count];
    others[count - 1] = arguments->by;
    options.use = (ColumnUse){arguments->columns, arguments->drop, {count, others}};
    if (options.header_lines > 0 && options.header == HEADER_NO)
        return REFUSE("--header-lines says that there is a header, and --header no that there is "
                      "none; give one of them");
    if (arguments->delimiter)
        TRY(parse_delimiter(arguments->delimiter, &options.delimiter));
    if (arguments->skip_lines)
        TRY(option_store(&(Option){.name = "skip-lines", .type = OPTION_INTEGER},
                         arguments->skip_lines, &options.skip_lines, NULL));
    job_phase(job, "read");
    return table_open(job->comm, path, &options, table);
}

static void pass_on_remark(const Job *job, const Table *table) {
    char note[ERROR_MESSAGE_SIZE];
    if (table_note(table, note))
        job_note(job, "%s", note);
    if (table->remark)
        job_warn(job, "%s", table->remark);
    if (table->doubtful_rows > 0)
        job_warn(job,
                 "%s: %s empty rows are left out, but they may be real rows in which nothing was "
                 "measured; give --empty-rows keep if they are, and --empty-rows skip if not",
                 table->path, text_count(table->doubtful_rows).text);
}

Status inputs_open_table(Job *job, const InputArguments *arguments, const char *path,
                         Table *table) {
    TRY(open_quietly(job, arguments, path, table));
    pass_on_remark(job, table);
    return STATUS_OK;
}

static Status require_rows(const Table *table) {
    return table->rows.total > 0
               ? STATUS_OK
               : REFUSE("%s has no rows; check the step that wrote it", table->path);
}

// --header-lines may be meant for one table alone, and must not cost the other its first rows.
static Status keep_first_rows(Job *job, const InputArguments *arguments, const char *path,
                              const Table *other, Table *table) {
    const bool is_for_other = json_object_get(table->layout, "header_holds_data") &&
                              json_object_get(other->layout, "delimiter") &&
                              !json_object_get(other->layout, "header_holds_data");
    if (arguments->reading.header_lines < 2 || !comm_any(job->comm, is_for_other))
        return STATUS_OK;
    InputArguments plain = *arguments;
    plain.reading.header_lines = 1;
    table_close(table);
    return open_quietly(job, &plain, path, table);
}

static Status open_pair(Job *job, const InputArguments *arguments, Table *train, Table *test) {
    TRY(open_quietly(job, arguments, arguments->train, train));
    TRY(open_quietly(job, arguments, arguments->test, test));
    TRY(keep_first_rows(job, arguments, arguments->train, test, train));
    TRY(keep_first_rows(job, arguments, arguments->test, train, test));
    const char *no_features[] = NEVER_FEATURES(arguments);
    TRY(table_pair_empty_rows(train, test, (Names){LENGTH_OF(no_features), no_features}));
    pass_on_remark(job, train);
    pass_on_remark(job, test);
    TRY(require_rows(train));
    TRY(require_rows(test));
    table_pair_levels(train, test);
    return STATUS_OK;
}

Status inputs_open_rows(Job *job, const InputArguments *arguments, const char *path, Table *table) {
    TRY(inputs_open_table(job, arguments, path, table));
    return require_rows(table);
}

Status inputs_open(Job *job, const InputArguments *arguments, Inputs *inputs) {
    inputs->train_id = -1;
    TRY(arguments->test ? open_pair(job, arguments, &inputs->train, &inputs->test)
                        : inputs_open_rows(job, arguments, arguments->train, &inputs->train));
    for (int i = 0, column; i < arguments->keep.count; i++)
        if ((column = table_find(&inputs->train, arguments->keep.names[i])) >= 0)
            inputs->train.columns[column].is_kept = true;
    int target, cluster;
    if (arguments->target)
        TRY(table_require(&inputs->train, arguments->target, "--target", &target));
    if (arguments->id)
        TRY(table_require(&inputs->train, arguments->id, "--id", &inputs->train_id));
    if (arguments->cluster && strcmp(arguments->cluster, "none") != 0 &&
        !(arguments->test && table_find(&inputs->test, arguments->cluster) >= 0))
        TRY(table_require(&inputs->train, arguments->cluster, "--cluster", &cluster));
    for (int side = 0; side < (arguments->test ? 2 : 1); side++)
        TRY(row_weights_read(job, arguments, side, side == 0 ? &inputs->train : &inputs->test,
                             &inputs->arena, &inputs->weights[side]));
    return STATUS_OK;
}

Status inputs_fit(Job *job, const InputArguments *arguments, EncoderPurpose purpose,
                  Inputs *inputs) {
    const EncoderOptions options = {.purpose = purpose,
                                    .scaling = arguments->scale,
                                    .max_levels = (int)arguments->max_levels,
                                    .columns = arguments->columns,
                                    .drop = arguments->drop,
                                    .keep = arguments->keep,
                                    .needs_true_means = arguments->needs_true_means,
                                    .seeks_shift = inputs->seeks_shift,
                                    .seeks_breaks = inputs->seeks_breaks,
                                    .masks_empty_columns =
                                        purpose == ENCODE_FOR_MODEL && !inputs->for_kernel,
                                    .categorical = arguments->categorical,
                                    .set_aside = arguments->set_aside,
                                    .target = arguments->target,
                                    .id = arguments->id,
                                    .cluster = arguments->cluster,
                                    .weights = {inputs->weights[0], inputs->weights[1]}};
    inputs->may_hold_label =
        !options.target && options.columns.count == 0 && purpose != ENCODE_PIXELS;
    job_phase(job, "read");
    return encoder_fit_both(job, &inputs->train, arguments->test ? &inputs->test : NULL, &options,
                            &inputs->encoder,
                            inputs->for_kernel ? &inputs->for_kernel->encoder : NULL);
}

Status inputs_apply(Job *job, Inputs *inputs) {
    job_phase(job, "encode");
    for (int side = 0; side < 1 + (inputs->test.path != NULL); side++) {
        Inputs *other = inputs->for_kernel;
        const SecondFrame second =
            other ? (SecondFrame){&other->encoder, &other->arena, &other->frames[side]}
                  : (SecondFrame){0};
        TRY(frame_read_both(job, &inputs->encoder, side == 0 ? &inputs->train : &inputs->test,
                            &inputs->arena, &inputs->frames[side], second));
        RowMatrix *matrix = &inputs->frames[side].cells;
        matrix->weights = inputs->weights[side].values;
        matrix->counted_rows = inputs->weights[side].counted_rows;
        inputs->effective_rows[side] =
            matrix->weights ? effective_rows(job->comm, matrix) : (double)matrix->rows.total;
    }
    return STATUS_OK;
}

static Status check_fits(const Job *job, const Inputs *inputs, int64_t width) {
    const RowRange train = inputs->train.rows, test = inputs->test.rows;
    char text[128];
    snprintf(text, sizeof text, "holding %s rows of %s columns",
             text_count(train.total + test.total).text, text_count(width).text);
    const double cell_bytes = inputs->for_kernel ? 8 : 4;
    const Status status = memory_check(
        job->comm, cell_bytes * (double)(train.count + test.count) * (double)width, text);
    if (status == STATUS_OK || !inputs->way_to_stream)
        return status;
    return FAIL("%s. To stream the tables from disk, %s", error_message(), inputs->way_to_stream);
}

Status inputs_encode(Job *job, const InputArguments *arguments, EncoderPurpose purpose,
                     Inputs *inputs) {
    // A table that is far too large is refused before the pass that counts its features.
    const int min_width = arguments->columns.count > 0 ? arguments->columns.count - 2
                                                       : inputs->train.column_count - 3;
    TRY(check_fits(job, inputs, max_i64(min_width - arguments->drop.count, 1)));
    TRY(inputs_fit(job, arguments, purpose, inputs));
    TRY(check_fits(job, inputs, inputs->encoder.source_count));
    return inputs_apply(job, inputs);
}

Status inputs_find_feature(const Inputs *inputs, const char *flag, const char *name, int *source) {
    const Encoder *encoder = &inputs->encoder;
    int column;
    TRY(table_require(&inputs->train, name, flag, &column));
    for (*source = 0; *source < encoder->source_count; ++*source)
        if (table_find(&inputs->train, encoder->sources[*source].name) == column)
            return STATUS_OK;
    for (int i = 0; i < encoder->screening.omitted_count; i++) {
        const OmittedColumn omitted = encoder->screening.omitted[i];
        if (table_find(&inputs->train, omitted.name) == column)
            return REFUSE("%s %s is left out of the features (%s); name it in --keep as well", flag,
                          name, omission_text(omitted.why));
    }
    return REFUSE("%s %s is not among the features: it is the target, or is left out", flag, name);
}

void inputs_release(Inputs *inputs) {
    table_close(&inputs->train);
    table_close(&inputs->test);
    encoder_release(&inputs->encoder);
    arena_release(&inputs->arena);
}

static json_t *describe_side(const Inputs *inputs, int side) {
    const RowWeights *weights = &inputs->weights[side];
    json_t *facts = table_describe(side == 0 ? &inputs->train : &inputs->test);
    if (weights->values)
        json_object_set_new(
            facts, "weights",
            json_pack("{s:o?, s:f, s:o?}", "column",
                      weights->column ? json_text(weights->column) : NULL, "effective_rows",
                      inputs->effective_rows[side], "counted_rows",
                      weights->counted_rows ? json_integer(weights->counted_rows) : NULL));
    return facts;
}

json_t *inputs_to_json(const Inputs *inputs) {
    const Encoder *encoder = &inputs->encoder;
    json_t *test_only = json_array(), *left_out = json_array(), *fills = json_array();
    for (int i = 0; i < encoder->screening.omitted_count; i++) {
        const OmittedColumn column = encoder->screening.omitted[i];
        json_array_append_new(left_out, json_pack("{s:s, s:s}", "column", column.name, "reason",
                                                  omission_key(column.why)));
    }
    for (int s = 0; s < encoder->source_count; s++) {
        const SourceColumn *source = &encoder->sources[s];
        const Cleaning cleaning = source->cleaning;
        if (cleaning.fill_count > 0)
            json_array_append_new(fills,
                                  json_pack("{s:s, s:o}", "column", source->name, "values",
                                            json_numbers(cleaning.fills, cleaning.fill_count)));
        if (source->test_only_levels > 0)
            json_array_append_new(test_only,
                                  json_pack("{s:s, s:i, s:f, s:s}", "column", source->name,
                                            "levels", source->test_only_levels, "share_of_rows",
                                            source->test_only_rate, "commonest",
                                            source->test_only_example));
    }
    return json_pack("{s:o, s:o?, s:i, s:i, s:i, s:o, s:o, s:o}", "train", describe_side(inputs, 0),
                     "test", inputs->test.path ? describe_side(inputs, 1) : NULL, "columns",
                     encoder->source_count, "categorical_columns", encoder->category_count,
                     "features", encoder_level_features(encoder), "test_only_levels", test_only,
                     "left_out", left_out, "fill_values", fills);
}
