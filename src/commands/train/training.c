#include "commands/train/training.h"

#include "comm/rows.h"
#include "commands/shared/clusters.h"
#include "commands/shared/fingerprints.h"
#include "commands/shared/streaming.h"
#include "judge/embedding.h"
#include "mmd/bandwidth.h"
#include "table/weights_file.h"
#include "train/footprint.h"

#include <string.h>

static Status find_group_column(const Training *training, const char *name, int *group_column) {
    const Table *table = &training->inputs.train;
    const Encoder *encoder = &training->inputs.encoder;
    const RowMatrix *rows = &training->data.recorded;
    TRY(inputs_find_feature(&training->inputs, "--group-by", name, group_column));
    const bool is_number = encoder->sources[*group_column].type != COLUMN_TEXT;
    bool has_amounts = false;
    for (int64_t i = 0; i < rows->rows.count && is_number; i++) {
        const float cell = matrix_rows(rows, i, 1)[*group_column];
        has_amounts |= !isnan(cell) && cell != 0 && cell != 1;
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
    const RowMatrix inputs[] = {layout_inputs(&data->layout, &train.matrix, &scratch),
                                layout_inputs(&data->layout, &test.matrix, &scratch)};
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    options->bandwidths = (Bandwidths){.count = 1, .sigma = {EMBEDDING_DEVIATION}};
    return bandwidth_settle(job, &inputs[0], &inputs[1], options->seed, &options->masker_bandwidths,
                            NULL);
}

Status training_load(Run *run, Training *training) {
    Job *job = &run->job;
    Inputs *inputs = &training->inputs;
    Arena *arena = &inputs->arena;
    TrainingArguments *arguments = &training->arguments;
    arguments->options.seed = run->seed;
    run->inputs = inputs;
    TRY(training_resolve_options(run->options, arguments));
    TRY(training_read_rows(run, training));
    training->previews.max_rows =
        min_i64(previews_max_rows(&training->data.layout),
                run->report || run->keeps_page ? INT64_MAX : EMBEDDED_ROWS);
    if (arguments->group_by)
        TRY(find_group_column(training, arguments->group_by, &arguments->options.group_column));
    if (arguments->sigma.count == 0)
        TRY(use_median_bandwidths(job, &training->data, &arguments->options));
    if (!arguments->weights)
        return STATUS_OK;
    SCOPED_ARENA(scratch);
    double *weights;
    TRY(weights_file_read(job, "--weights", arguments->weights, &inputs->train, &scratch,
                          &weights));
    return training_data_weigh(job->comm, arena, weights, &training->data);
}

static json_t *fingerprint(Comm comm, RowRange rows, const float *values) {
    return values
               ? json_hex(rows_fingerprint(
                     comm, (RowSource){.rows = rows, .row_bytes = sizeof *values, .data = values}))
               : json_null();
}

// Release 0.1 knew the tables by the networks' inputs, with missing pixels still NaN.
static Status add_fingerprints_of_0_1(const Run *run, const TrainingData *data, json_t *prints) {
    const InputLayout *layout = &data->layout;
    SCOPED_ARENA(scratch);
    const RowMatrix train = layout_inputs(layout, &data->train.matrix, &scratch),
                    test = layout_inputs(layout, &data->test.matrix, &scratch);
    TRY(comm_agree(run->job.comm, arena_status(&scratch)));
    json_t *in_0_1 = layout_is_image(layout) ? json_object() : run_fingerprints(run, &train, &test);
    json_object_set_new(prints, IDENTITY_IN_0_1, in_0_1);
    return STATUS_OK;
}

Status training_settle(Run *run, json_t *settings, Training *training) {
    const TrainingArguments *arguments = &training->arguments;
    SCOPED_JSON *own_settings = settings;
    Job *job = &run->job;
    TrainingData *data = &training->data;
    TRY(plan_make(job, &arguments->options, data, &training->inputs.arena, &training->plan));
    const Comm planned = {.size = (int)run->planned_ranks};
    TRY(streaming_check_work(
        run, &arguments->inputs,
        plan_bytes(&training->plan, data, planned, (double)training->previews.max_rows, true)));
    SCOPED_JSON *all = plan_to_json(&training->plan);
    if (json_object_update(all, own_settings) != 0)
        json_release(&all);
    inputs_add_settings(&arguments->inputs, all);
    if (arguments->group_by)
        json_object_set_new(all, "group_by", json_text(arguments->group_by));
    const Shape image = data->layout.image;
    if (layout_is_image(&data->layout))
        json_object_set_new(all, "image",
                            json_pack("[i, i, i]", image.height, image.width, image.channels));
    training->inputs.may_hold_label &= !training_has_model(training);
    SCOPED_JSON *prints = run_fingerprints(run, &data->recorded, &data->test.matrix);
    if (run->checkpoint) {
        const RowRange rows = data->train.matrix.rows;
        json_object_set_new(prints, "labels", fingerprint(job->comm, rows, data->train.targets));
        json_object_set_new(
            prints, "weights",
            fingerprint(job->comm, rows, arguments->weights ? data->train.weights : NULL));
    }
    inputs_fingerprint_clusters(job->comm, &training->inputs, prints);
    if (checkpoint_is_of_0_1(job->comm, run->checkpoint))
        TRY(add_fingerprints_of_0_1(run, data, prints));
    return run_settle(run, json_incref(all), json_incref(prints));
}

void training_release(void *state) {
    Training *training = state;
    inputs_release(&training->inputs);
    inputs_release(&training->for_kernel);
    labels_release(&training->labels);
    previews_release(&training->previews);
    arena_release(&training->arena);
}
