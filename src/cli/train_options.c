#include "cli/train_options.h"

#include "comm/rows.h"
#include "mmd/bandwidth.h"
#include "mmd/sigma_option.h"

#include <math.h>

#define AT(field) offsetof(TrainingArguments, field)

const Option schedule_options[] = {
    {"weights", OPTION_INPUT, AT(weights), "FILE",
     "A weight for each training row, as from kmm, used in every loss term"},
    {"steps", OPTION_INTEGER, AT(options.steps), "N",
     "Training steps (default 2000, and more for large tables)", 1, 1e12},
    {"epochs", OPTION_REAL, AT(options.epochs), "N",
     "Passes over the training rows, in place of --steps", ABOVE_ZERO},
    {"batch", OPTION_INTEGER, AT(options.batch), "N",
     "Rows of each table in a step, over all ranks; as many as the tables have gives full batches "
     "(default 128, and more for large tables)",
     2},
    {"optimiser", OPTION_CHOICE, AT(options.optimiser), OPTIMISER_NAMES, "Default adam"},
    SIGMA_OPTION(AT(sigma), "1,2,4,8,16,32"),
    {0}};

const Option masker_options[] = {
    {"masker", OPTION_CHOICE, AT(options.masker), MASKER_NAMES,
     "learned (default) minimises MMD to the test rows; random hides cells at each column's "
     "missing rate; sampled copies the missing cells of random test rows"},
    {"group-by", OPTION_TEXT, AT(group_by), "COLUMN",
     "With --masker sampled, copy from test rows with the same level of this column"},
    {"masker-hidden", OPTION_INTEGERS, AT(masker_hidden), "N[,N...]",
     "Widths of the masker's hidden layers (default 32,32, and wider for large tables)", 1,
     1 << 16},
    {"masker-learning-rate", OPTION_REAL, AT(options.masker_rate), "RATE",
     "The masker's highest rate (default 0.005)", ABOVE_ZERO},
    {"masker-sigma", OPTION_REALS, AT(masker_sigma), "S[,S...]",
     "The masker's bandwidths (default: --sigma if given, else 1,2,4,8,16,32 narrowed for tables "
     "of few columns)",
     LEAST_SIGMA, MOST_SIGMA},
    {"temperature", OPTION_REALS, AT(temperature), "FIRST[,LAST]",
     "Of the relaxed mask, falling geometrically (default 0.5,0.1)", 1e-4, 100},
    {0}};

Status refuse_unused(const Session *session, const char *const *names, const char *reason) {
    for (; *names; names++)
        if (options_given(&session->options, *names))
            return REFUSE("--%s has no effect %s; leave it out", *names, reason);
    return STATUS_OK;
}

static Widths widths_from(const NumberList *list) {
    Widths widths = {list->count};
    for (int i = 0; i < list->count; i++)
        widths.widths[i] = (int)list->values[i];
    return widths;
}

static Status gather_options(const Session *session, TrainingArguments *arguments) {
    static const char *const for_learned[] = {"masker-hidden", "masker-learning-rate",
                                              "masker-sigma", "temperature", NULL};
    static const char *const for_sampled[] = {"group-by", NULL};
    TrainOptions *options = &arguments->options;
    const NumberList *temperature = &arguments->temperature;
    if (options->steps > 0 && options->epochs > 0)
        return REFUSE("--steps and --epochs both set the length of training; keep one");
    if (temperature->count > 2)
        return REFUSE("--temperature takes one value, or a first and a last one");
    if (options->masker != MASKER_LEARNED)
        TRY(refuse_unused(session, for_learned, "unless the masker is learned"));
    if (options->masker != MASKER_SAMPLED)
        TRY(refuse_unused(session, for_sampled, "without --masker sampled"));
    options->seed = session->seed;
    options->hidden = widths_from(&arguments->hidden);
    options->masker_hidden = widths_from(&arguments->masker_hidden);
    options->bandwidths = bandwidths_from(&arguments->sigma);
    options->masker_bandwidths = bandwidths_from(&arguments->masker_sigma);
    options->first_temperature = temperature->values[0];
    options->last_temperature = temperature->values[temperature->count == 2];
    return STATUS_OK;
}

static Status find_group_column(const Training *training, const char *name, int *group_column) {
    const Table *table = &training->inputs.train;
    const Encoder *encoder = &training->inputs.encoder;
    const RowMatrix *rows = &training->inputs.train_rows;
    int column;
    TRY(table_require(table, name, "--group-by", &column));
    for (int c = 0; c < encoder->source_count; c++)
        if (table_find(table, encoder->sources[c].name) == column)
            *group_column = c;
    if (*group_column == NO_GROUPS)
        return REFUSE("--group-by %s is not among the features; it must be a categorical one",
                      name);
    const SourceColumn *source = &encoder->sources[*group_column];
    bool has_amounts = false;
    for (int64_t i = 0; i < rows->rows.count; i++) {
        const float value = rows->values[i * rows->width + source->first_feature];
        has_amounts |= value != 0 && value != 1;
    }
    if (comm_any(table->comm, has_amounts))
        return REFUSE("--group-by %s holds numbers; if they are codes, add --categorical %s", name,
                      name);
    return STATUS_OK;
}

// An embedding has a fixed deviation, so its median distance is known beforehand.
static Status use_median_bandwidths(Job *job, const TrainingData *data, TrainOptions *options) {
    enum { SAMPLE_ROWS = 1024 };
    SCOPED_ARENA(scratch);
    const RandomKey key = random_key(options->seed, "median rows");
    Examples train, test;
    TRY(subset_copy(job->comm, &scratch, subset_of_all(&data->train, key), SAMPLE_ROWS, &train));
    TRY(subset_copy(job->comm, &scratch, subset_of_all(&data->test, key), SAMPLE_ROWS, &test));
    for (RowMatrix *const *rows = (RowMatrix *[]){&train.matrix, &test.matrix, NULL}; *rows; rows++)
        for (int64_t at = 0; at < (*rows)->rows.count * (*rows)->width; at++)
            (*rows)->values[at] = isnan((*rows)->values[at]) ? 0 : (*rows)->values[at];
    options->bandwidths = (Bandwidths){1, {EMBEDDING_DEVIATION}};
    return bandwidth_settle(job, &train.matrix, &test.matrix, options->seed,
                            &options->masker_bandwidths, NULL);
}

Status training_load(Session *session, TrainingArguments *arguments, Training *training) {
    Job *job = &session->job;
    Inputs *inputs = &training->inputs;
    Arena *arena = &inputs->arena;
    TRY(gather_options(session, arguments));
    TRY(inputs_load(job, &arguments->inputs, ENCODE_FOR_MODEL, inputs));
    TRY(training_data_create(job->comm, arena, layout_of_encoder(arena, &inputs->encoder),
                             inputs->train_rows, inputs->test_rows, &training->data));
    if (arguments->group_by)
        TRY(find_group_column(training, arguments->group_by, &arguments->options.group_column));
    if (options_given(&session->options, "sigma") && arguments->sigma.count == 0)
        TRY(use_median_bandwidths(job, &training->data, &arguments->options));
    if (!arguments->weights)
        return STATUS_OK;
    SCOPED_ARENA(scratch);
    double *weights;
    TRY(table_read_weights(job->comm, arguments->weights, inputs->train.rows.total, &scratch,
                           &weights));
    return training_data_weigh(job->comm, arena, weights, &training->data);
}

static json_t *fingerprint(Comm comm, Share rows, const float *values) {
    return values ? json_hex(rows_fingerprint(comm, (RowSource){rows, sizeof *values, values}))
                  : json_null();
}

Status training_settle(Session *session, TrainingArguments *arguments, json_t *settings,
                       Training *training) {
    SCOPED_JSON *own_settings = settings;
    Job *job = &session->job;
    const TrainingData *data = &training->data;
    TRY(plan_make(job, &arguments->options, data, &training->inputs.arena, &training->plan));
    json_t *all = plan_to_json(&training->plan);
    if (json_object_update(all, own_settings) != 0)
        json_release(&all);
    inputs_add_settings(&arguments->inputs, all);
    if (arguments->group_by)
        json_object_set_new(all, "group_by", json_text(arguments->group_by));
    json_object_set_new(session->summary, "inputs", inputs_describe(&training->inputs));
    json_object_set_new(session->summary, "n_train", json_integer(data->train.matrix.rows.total));
    json_object_set_new(session->summary, "n_test", json_integer(data->test.matrix.rows.total));
    json_t *prints = session_fingerprints(session, &data->train.matrix, &data->test.matrix);
    if (session->checkpoint) {
        const Share rows = data->train.matrix.rows;
        json_object_set_new(prints, "labels", fingerprint(job->comm, rows, data->train.targets));
        json_object_set_new(prints, "weights", fingerprint(job->comm, rows, data->train.weights));
    }
    return session_settle(session, all, prints);
}

void training_release(Training *training) {
    inputs_release(&training->inputs);
}

static double rate_gap(const json_t *rates, size_t index) {
    const json_t *rate = json_array_get(rates, index);
    return fabs(json_number_at(rate, "test") - json_number_at(rate, "train"));
}

void print_missing_rates(const json_t *rates) {
    enum { MOST_LINES = 10 };
    const size_t count = json_array_size(rates);
    if (count == 0)
        return;
    printf("\n%-30s %8s %8s %8s\n", "Missing cells", "train", "masked", "test");
    size_t shown[MOST_LINES];
    for (size_t line = 0; line < MOST_LINES && line < count; line++) {
        double widest = -1;
        for (size_t i = 0; i < count; i++) {
            bool is_new = true;
            for (size_t earlier = 0; earlier < line; earlier++)
                is_new &= shown[earlier] != i;
            if (is_new && rate_gap(rates, i) > widest) {
                widest = rate_gap(rates, i);
                shown[line] = i;
            }
        }
        const json_t *rate = json_array_get(rates, shown[line]);
        printf("  %-28s %7.1f%% %7.1f%% %7.1f%%\n",
               json_string_value(json_object_get(rate, "column")),
               100 * json_number_at(rate, "train"), 100 * json_number_at(rate, "masked"),
               100 * json_number_at(rate, "test"));
    }
    if (count > MOST_LINES)
        printf("  and %zu more; --json lists them all\n", count - MOST_LINES);
}
