#include "run/training.h"

#include "comm/rows.h"
#include "judge/embedding.h"
#include "judge/training.h"
#include "mmd/bandwidth.h"
#include "run/image_shape.h"
#include "run/kmm.h"
#include "run/row_weights.h"
#include "run/training_hints.h"
#include "run/training_verdict.h"
#include "train/footprint.h"
#include "train/forecast.h"
#include "train/image/image.h"
#include "train/trainer.h"

#include <stdio.h>
#include <string.h>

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

static Status read_labels(const Job *job, Training *training) {
    const TrainingArguments *arguments = &training->arguments;
    const NameList *categorical = &arguments->inputs.categorical;
    const Labels *labels = &training->labels;
    TrainingData *data = &training->data;
    TaskKind task = arguments->task + 1;
    for (int i = 0; i < categorical->count && task == TASK_AUTO; i++)
        if (table_find(labels->table, categorical->names[i]) == labels->column)
            task = TASK_CLASSIFICATION;
    TRY(target_fit(job, labels->table, labels->column, task, arguments->log_target,
                   &training->arena, &data->target, &data->train.targets));
    training->unlabelled_rows = training_data_unlabelled(job->comm, data);
    if (training->unlabelled_rows > 0)
        job_note(job, "training rows without a label are left out of the task loss: %s of %s",
                 text_count(training->unlabelled_rows).text,
                 text_count(data->train.matrix.rows.total).text);
    return STATUS_OK;
}

// A first encoding shows which whole numbers are codes, and a second takes them as categories.
static Status encode_codes(Job *job, Training *training) {
    Inputs *inputs = &training->inputs;
    TrainingData *data = &training->data;
    data->layout = layout_of_encoder(&inputs->arena, &inputs->encoder);
    data->test.matrix = inputs->test_rows;
    TRY(comm_agree(job->comm, arena_status(&inputs->arena)));
    job_phase(job, "choose");
    hints_note_skew(job, data);
    TRY(hints_take_codes(job, training));
    if (training->codes.count == 0)
        return STATUS_OK;
    const int features = inputs->encoder.feature_count;
    encoder_release(&inputs->encoder);
    arena_release(&inputs->arena);
    TRY(inputs_encode(job, &training->arguments.inputs, ENCODE_FOR_MODEL, inputs));
    training->arguments.options.code_features = inputs->encoder.feature_count - features;
    return STATUS_OK;
}

static Status read_rows(Job *job, TrainingArguments *arguments, Training *training) {
    Inputs *inputs = &training->inputs;
    Shape image;
    TRY(open_tables(job, &arguments->inputs, training));
    TRY(image_shape_choose(arguments->image, inputs, &image));
    const bool has_images = image.height > 0;
    TRY(training_choose_architecture(arguments, has_images));
    TRY(inputs_encode(job, &arguments->inputs, has_images ? ENCODE_PIXELS : ENCODE_FOR_MODEL,
                      inputs));
    if (has_images)
        TRY(image_shape_check_features(image, inputs));
    training->data.train.matrix = inputs->train_rows;
    if (training_has_model(training))
        TRY(read_labels(job, training));
    if (arguments->options.method == METHOD_AUTO && !has_images)
        TRY(encode_codes(job, training));
    InputLayout layout = layout_of_encoder(&inputs->arena, &inputs->encoder);
    if (has_images)
        layout = image_layout(&inputs->arena, layout, image);
    else
        TRY(training_compare_tables(job, training));
    const TrainingData labelled = training->data;
    TRY(training_data_create(job, &inputs->arena, layout, inputs->train_rows, inputs->test_rows,
                             &training->data));
    training->data.target = labelled.target;
    training->data.train.targets = labelled.train.targets;
    return STATUS_OK;
}

// Checks the options against each other, and reads both tables and any weights.
static Status load(Run *run, const TrainingArguments *given, Training *training) {
    Job *job = &run->job;
    Inputs *inputs = &training->inputs;
    Arena *arena = &inputs->arena;
    TrainingArguments *arguments = &training->arguments;
    *arguments = *given;
    arguments->options.seed = run->seed;
    run->inputs = inputs;
    TRY(training_resolve_options(arguments));
    TRY(read_rows(job, arguments, training));
    training->previews.max_rows = min_i64(previews_max_rows(&training->data.layout),
                                          run->wants_page ? INT64_MAX : EMBEDDED_ROWS);
    if (arguments->group_by)
        TRY(find_group_column(training, arguments->group_by, &arguments->options.group_column));
    if (arguments->sigma.count == 0)
        TRY(use_median_bandwidths(job, &training->data, &arguments->options));
    if (!arguments->weights)
        return STATUS_OK;
    SCOPED_ARENA(scratch);
    double *weights;
    TRY(weights_file_read(&arguments->inputs, "--weights", arguments->weights, &inputs->train,
                          &scratch, &weights));
    return training_data_weigh(job->comm, arena, weights, &training->data);
}

static json_t *fingerprint(Comm comm, RowRange rows, const float *values) {
    return values
               ? json_hex(rows_fingerprint(
                     comm, (RowSource){.rows = rows, .row_bytes = sizeof *values, .data = values}))
               : json_null();
}

// Makes the plan, and settles the run with it and with `settings`, which it steals.
static Status settle(Run *run, json_t *settings, Training *training) {
    const TrainingArguments *arguments = &training->arguments;
    SCOPED_JSON *own_settings = settings;
    Job *job = &run->job;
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
    training->inputs.may_hold_label &= !training_has_model(training);
    json_t *prints = run_fingerprints(run, &data->train.matrix, &data->test.matrix);
    if (run->checkpoint) {
        const RowRange rows = data->train.matrix.rows;
        json_object_set_new(prints, "labels", fingerprint(job->comm, rows, data->train.targets));
        json_object_set_new(prints, "weights", fingerprint(job->comm, rows, data->train.weights));
    }
    return run_settle(run, all, prints);
}

void training_release(Training *training) {
    inputs_release(&training->inputs);
    labels_release(&training->labels);
    previews_release(&training->previews);
    arena_release(&training->arena);
}

Method training_method(const Training *training) {
    const TrainPlan *plan = &training->plan;
    if (!plan->is_auto || !training->outcome.matching.backed_off)
        return plan->method;
    return method_masks(plan->method) ? METHOD_MASK : METHOD_BASELINE;
}

Why training_why(const Training *training) {
    const bool was_undone = training_method(training) != training->plan.method;
    Why why;
    snprintf(why.text, sizeof why.text, "%s%s", training->plan.choice.why,
             was_undone ? " Matching did damage, though, so the model without it was kept." : "");
    return why;
}

// Scaling each pixel by its own deviation would magnify the rare marks near the edges.
static Status copy_pixels(Comm comm, const TrainingData *data, Inputs *copy) {
    const RowMatrix *from[] = {&data->train.matrix, &data->test.matrix};
    RowMatrix *to[] = {&copy->train_rows, &copy->test_rows};
    for (int i = 0; i < LENGTH_OF(to); i++) {
        *to[i] = row_matrix_alloc(&copy->arena, comm, from[i]->rows.total, from[i]->width);
        TRY(comm_agree(comm, arena_status(&copy->arena)));
        layout_expand(&data->layout, from[i]->values, from[i]->rows.count, (Mask){0},
                      to[i]->values);
    }
    return STATUS_OK;
}

static Status run_kmm_step(Run *run, const Training *training, KmmResult *kmm) {
    const Inputs *inputs = &training->inputs;
    KmmArguments step = kmm_default_arguments();
    step.kmm.kernel = training->arguments.kernel;
    step.is_step = true;
    step.inputs = training->arguments.inputs;
    step.inputs.open_tables = (const Table *[]){&inputs->train, &inputs->test, NULL};
    step.inputs.train = inputs->train.path;
    step.inputs.test = inputs->test.path;
    if (layout_is_image(&training->data.layout))
        TRY(copy_pixels(run->job.comm, &training->data, &kmm->inputs));
    return run_kmm(run, &step, kmm);
}

// The weights that `mmd_dist kmm` gives for these tables. Training's checkpoints keep them.
static Status weigh_by_kmm(Run *run, Training *training) {
    Job *job = &run->job;
    const RowRange rows = training->inputs.train.rows;
    Arena *arena = &training->inputs.arena;
    double *weights = ARENA_ARRAY(arena, double, rows.count);
    TRY(comm_agree(job->comm, arena_status(arena)));
    const bool is_saved = checkpoint_will_restore(job->comm, &job->checkpoint, "train/weights");
    if (!is_saved) {
        SCOPED(kmm_result_release) KmmResult kmm = {0};
        TRY(run_kmm_step(run, training, &kmm));
        memcpy(weights, kmm.weights, rows.count * sizeof *weights);
    }
    TRY(job_keep_rows(job, "train/weights", VALUE_DOUBLE, rows.total, 1, weights));
    return training_data_weigh(job->comm, arena, weights, &training->data);
}

// KMM encodes the tables once more, in its own way.
static Status forecast_kmm(Run *run, const Training *training) {
    SCOPED(kmm_result_release) KmmResult kmm = {0};
    TRY(run_kmm_step(run, training, &kmm));
    const double rows = (double)(kmm.plan.n_train + kmm.plan.n_test);
    const double tables = 4.0 * kmm.plan.width * rows / (double)run->planned_ranks;
    run_forecast(run,
                 tables + fmax(run->forecast.work_bytes, bandwidth_bytes(rows, kmm.plan.width)),
                 NULL, 0);
    return STATUS_OK;
}

static Status forecast(Run *run, const Training *training, bool needs_kmm) {
    const TrainingData *data = &training->data;
    const Comm planned = {.size = (int)run->planned_ranks};
    Phase phases[TRAIN_FORECAST_PHASES];
    int count;
    if (needs_kmm)
        TRY(forecast_kmm(run, training));
    TRY(train_forecast(run->job.comm, &training->plan, data, planned.size, phases, &count));
    const double previews = (double)training->previews.max_rows;
    const double bytes =
        fmax(plan_bytes(&training->plan, data, planned, previews),
             training_judge_bytes(training, planned, needs_kmm || data->train.weights));
    run_forecast(run, bytes, phases, count);
    return STATUS_OK;
}

Status run_train(Run *run, const TrainingArguments *arguments, Training *training) {
    Job *job = &run->job;
    const Target *target = &training->data.target;
    if (!arguments->inputs.target)
        return REFUSE(
            "train needs --target COLUMN, the column to predict; see mmd_dist train --help");
    TRY(load(run, arguments, training));
    const bool needs_kmm = training_computes_weights(&training->arguments);
    TRY(settle(run,
               json_pack("{s:s, s:b, s:s*}", "task", target_task_name(target), "log_target",
                         arguments->log_target, "kernel",
                         needs_kmm && arguments->kernel != KMM_GAUSSIAN ? "learned" : NULL),
               training));
    if (run->dry_run)
        return forecast(run, training, needs_kmm);
    SCOPED_STATE(state, job);
    if (needs_kmm)
        TRY(weigh_by_kmm(run, training));
    TRY(train_model(job, &training->plan, &training->data, &training->inputs.arena,
                    &training->model, &training->outcome, &training->previews));
    warn_about_training(job, &training->plan, target, &training->outcome);
    training_judge(run, training);
    json_object_set_new(run->provenance, "lambda_used", json_number(training->outcome.lambda));
    return STATUS_OK;
}

Status train_write(Run *run, const Training *training) {
    if (!training->arguments.out)
        return STATUS_OK;
    job_phase(&run->job, "write");
    return model_save(run->job.comm, training->arguments.out, run->provenance, &training->model,
                      &training->inputs.encoder);
}

Status run_mask(Run *run, const TrainingArguments *arguments, Training *training) {
    CopiesPlan copies = arguments->copies;
    copies.file = (TablePlan){.path = arguments->out,
                              .provenance = run->provenance,
                              .keep_formulas = arguments->inputs.keep_formulas};
    TRY(load(run, arguments, training));
    TRY(settle(run,
               json_pack("{s:I, s:b}", "copies", (json_int_t)copies.copies, "keep_original",
                         copies.keeps_original),
               training));
    TRY(write_masked_copies(&run->job, &training->plan, &training->data, &training->inputs.train,
                            &copies, &training->inputs.arena, &training->outcome,
                            run->wants_page ? &training->previews : NULL));
    training_judge(run, training);
    return STATUS_OK;
}
