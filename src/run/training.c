#include "run/training.h"

#include "comm/rows.h"
#include "mmd/bandwidth.h"
#include "run/image_shape.h"
#include "table/weights_file.h"
#include "train/image/image.h"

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
    TRY(train_options_gather(session, arguments));
    TRY(read_rows(session, arguments, training));
    if (arguments->group_by)
        TRY(find_group_column(training, arguments->group_by, &arguments->options.group_column));
    if (options_given(&session->options, "sigma") && arguments->sigma.count == 0)
        TRY(use_median_bandwidths(job, &training->data, &arguments->options));
    if (!arguments->weights)
        return STATUS_OK;
    SCOPED_ARENA(scratch);
    double *weights;
    TRY(table_read_weights(arguments->weights, &inputs->train, &scratch, &weights));
    return training_data_weigh(job->comm, arena, weights, &training->data);
}

static json_t *fingerprint(Comm comm, RowRange rows, const float *values) {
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
    session->inputs = &training->inputs;
    json_object_set_new(session->summary, "n_train", json_integer(data->train.matrix.rows.total));
    json_object_set_new(session->summary, "n_test", json_integer(data->test.matrix.rows.total));
    json_t *prints = session_fingerprints(session, &data->train.matrix, &data->test.matrix);
    if (session->checkpoint) {
        const RowRange rows = data->train.matrix.rows;
        json_object_set_new(prints, "labels", fingerprint(job->comm, rows, data->train.targets));
        json_object_set_new(prints, "weights", fingerprint(job->comm, rows, data->train.weights));
    }
    return session_settle(session, all, prints);
}

void training_release(Training *training) {
    inputs_release(&training->inputs);
    labels_release(&training->labels);
}
