#include "cli/train_options.h"

#include "cli/image_shape.h"
#include "comm/rows.h"
#include "mmd/bandwidth.h"
#include "mmd/sigma_option.h"
#include "train/image.h"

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
     "missing rate; sampled copies the missing cells of random test rows; erase hides a random "
     "rectangle of an image"},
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

const Option image_options[] = {
    {"image", OPTION_TEXT, AT(image), "HxW[xC]",
     "The feature columns are an image, line by line, with a pixel's channels together. Arrays of "
     "3 or 4 dimensions are images without it"},
    {"arch", OPTION_CHOICE, AT(options.arch), ARCH_NAMES,
     "The kind of network (default cnn for images, else mlp). cnn has its own defaults: see "
     "docs/images.md"},
    {"erase-area", OPTION_REALS, AT(erase_area), "SHARE[,MOST]",
     "With --masker erase, the share of the image to hide, or a range (default 0.02,0.4)", 0, 1},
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

static Status gather_erased_area(const Session *session, TrainingArguments *arguments) {
    static const char *const for_erasing[] = {"erase-area", NULL};
    const NumberList *given = &arguments->erase_area;
    double *area = arguments->options.erased_area;
    if (arguments->options.masker != MASKER_ERASE || given->count == 0)
        return refuse_unused(session, for_erasing, "without --masker erase");
    area[0] = given->values[0];
    area[1] = given->values[given->count - 1];
    if (given->count > 2 || area[0] > area[1])
        return REFUSE("--erase-area takes one share, or the least and then the largest");
    return STATUS_OK;
}

static Status gather_options(const Session *session, TrainingArguments *arguments) {
    static const char *const for_learned[] = {"masker-hidden", "masker-learning-rate",
                                              "masker-sigma",  "temperature",
                                              "masker-steps",  NULL};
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
    TRY(gather_erased_area(session, arguments));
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
    layout_blacken(train.matrix.values, train.matrix.rows.count * train.matrix.width);
    layout_blacken(test.matrix.values, test.matrix.rows.count * test.matrix.width);
    options->bandwidths = (Bandwidths){1, {EMBEDDING_DEVIATION}};
    return bandwidth_settle(job, &train.matrix, &test.matrix, options->seed,
                            &options->masker_bandwidths, NULL);
}

static Status choose_architecture(const Session *session, Shape image, TrainOptions *options) {
    static const char *const for_mlp[] = {"hidden", "masker-hidden", NULL};
    static const char *const for_tables[] = {"group-by", "max-levels", NULL};
    const bool has_images = image.height > 0;
    if (!options_given(&session->options, "arch"))
        options->arch = has_images ? ARCH_CNN : ARCH_MLP;
    if (!has_images && (options->arch == ARCH_CNN || options->masker == MASKER_ERASE))
        return REFUSE("%s needs images: give arrays of 3 or 4 dimensions, or add --image HxW",
                      options->arch == ARCH_CNN ? "--arch cnn" : "--masker erase");
    if (has_images)
        TRY(refuse_unused(session, for_tables, "on images"));
    return options->arch == ARCH_CNN
               ? refuse_unused(session, for_mlp, "with --arch cnn, the default for images")
               : STATUS_OK;
}

static Status open_tables(Job *job, InputArguments *named, Training *training) {
    InputArguments unlabelled = *named;
    unlabelled.target = NULL;
    TRY(inputs_open(job, &unlabelled, &training->inputs));
    if (named->target)
        TRY(labels_open(job, named, &training->inputs.train, &training->labels));
    if (labels_are_apart(&training->labels))
        named->target = NULL;
    return STATUS_OK;
}

static Status read_rows(Session *session, TrainingArguments *arguments, Training *training) {
    Job *job = &session->job;
    Inputs *inputs = &training->inputs;
    Shape image;
    TRY(open_tables(job, &arguments->inputs, training));
    TRY(image_shape_choose(arguments->image, inputs, &image));
    TRY(choose_architecture(session, image, &arguments->options));
    const bool has_images = image.height > 0;
    TRY(inputs_encode(job, &arguments->inputs, has_images ? ENCODE_PIXELS : ENCODE_FOR_MODEL,
                      inputs));
    InputLayout layout = layout_of_encoder(&inputs->arena, &inputs->encoder);
    if (has_images) {
        TRY(image_shape_check_features(image, inputs));
        layout = image_layout(&inputs->arena, layout, image);
    }
    return training_data_create(job, &inputs->arena, layout, inputs->train_rows, inputs->test_rows,
                                &training->data);
}

Status training_load(Session *session, TrainingArguments *arguments, Training *training) {
    Job *job = &session->job;
    Inputs *inputs = &training->inputs;
    Arena *arena = &inputs->arena;
    TRY(gather_options(session, arguments));
    TRY(read_rows(session, arguments, training));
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
    const Shape image = data->layout.image;
    if (layout_is_image(&data->layout))
        json_object_set_new(all, "image",
                            json_pack("[i, i, i]", image.height, image.width, image.channels));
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
    labels_release(&training->labels);
}

static double rate_gap(const json_t *rates, size_t index) {
    const json_t *rate = json_array_get(rates, index);
    return fabs(json_number_at(rate, "test") - json_number_at(rate, "train"));
}

static void print_missing_pixels(const json_t *rates, const json_t *image) {
    static const char *const tables[] = {"train", "masked", "test"};
    const double pixels =
        json_number_value(json_array_get(image, 0)) * json_number_value(json_array_get(image, 1));
    printf("\nMissing pixels:");
    for (int t = 0; t < LENGTH_OF(tables); t++) {
        double sum = 0;
        for (size_t i = 0; i < json_array_size(rates); i++)
            sum += json_number_at(json_array_get(rates, i), tables[t]);
        printf("%s %s %.1f%%", t > 0 ? "," : "", tables[t], 100 * sum / pixels);
    }
    putchar('\n');
}

void print_missing_rates(const json_t *summary) {
    enum { MOST_LINES = 10 };
    const json_t *rates = json_object_get(summary, "missing_rates");
    const json_t *image = json_object_get(json_object_get(summary, "settings"), "image");
    const size_t count = json_array_size(rates);
    if (count > 0 && image)
        print_missing_pixels(rates, image);
    if (count == 0 || image)
        return;
    printf("\n%-30s %8s %8s %8s\n", "Missing cells", "train", "masked", "test");
    size_t shown[MOST_LINES] = {0};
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
