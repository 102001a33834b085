// From the files to the rows that training reads, in memory or streamed.
#include "commands/train/training.h"

#include "comm/matrix.h"
#include "commands/shared/cluster_column.h"
#include "commands/shared/clusters.h"
#include "commands/shared/image_shape.h"
#include "commands/shared/streaming.h"
#include "train/trees.h"

static const double usual_network_bytes = 12e6;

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
    const Names *categorical = &arguments->inputs.categorical;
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

// Once the encoder is fitted. What the networks need is checked when they are planned.
static Workload workload_of(const Run *run, const Training *training) {
    const Inputs *inputs = &training->inputs;
    const TrainingArguments *arguments = &training->arguments;
    const int ranks = (int)run->planned_ranks;
    const double n = (double)divide_up(inputs->train.rows.total, ranks),
                 t = (double)divide_up(inputs->test.rows.total, ranks);
    Workload workload = {.shapes = {frame_shape(&inputs->encoder, &inputs->train),
                                    frame_shape(&inputs->encoder, &inputs->test)},
                         .uses_blas = true};
    // Labels and weights are read as doubles, and the comparison of columns marks its rows.
    const bool is_weighted = arguments->weights || training_computes_weights(arguments);
    workload.row_bytes = n * (training_has_model(training) ? 17 : 1) + n * 20 * is_weighted +
                         t * (run->report || run->keeps_page ? 13 : 1) +
                         inputs_cluster_row_bytes(&arguments->inputs, inputs, ranks);
    workload.work_bytes = fmax(inputs_cluster_work_bytes(inputs),
                               training_judge_bytes(training, (Comm){.size = ranks}, true));
    if (inputs->for_kernel || arguments->drifted.count > 0)
        workload.spooled_bytes =
            matrix_bytes(&workload.shapes[0], false) + matrix_bytes(&workload.shapes[1], false);
    if (arch_has_trees(arguments->options.arch)) {
        const EnsembleBytes trees =
            trees_bytes_needed(inputs->train.rows.total, inputs->encoder.source_count, 1, ranks);
        workload.work_bytes = fmax(workload.work_bytes, trees.work);
        workload.spooled_bytes += trees.spooled;
    }
    // The held-out rows, with their masked copy and a fetch of them; and a usual network.
    const double held_out = (double)most_held_out_rows(inputs->train.rows.total) / ranks;
    workload.work_bytes += 16 * held_out * inputs->encoder.source_count + usual_network_bytes;
    return workload;
}

static Status read_frames(Run *run, Shape image, Training *training) {
    Job *job = &run->job;
    Inputs *inputs = &training->inputs;
    const InputArguments *arguments = &training->arguments.inputs;
    const bool has_images = image.height > 0;
    if (training_computes_weights(&training->arguments) && !has_images)
        inputs->for_kernel = &training->for_kernel;
    TRY(inputs_fit(job, arguments, has_images ? ENCODE_PIXELS : ENCODE_FOR_MODEL, inputs));
    if (has_images)
        TRY(image_shape_check_features(image, inputs));
    if (!job->spool_file)
        TRY(streaming_choose(run, arguments, workload_of(run, training)));
    TRY(inputs_apply(job, inputs));
    return training_data_create(job->comm, &inputs->arena, inputs->frames, image, &training->data);
}

// Images have only the clusters that the user names.
static Status take_clusters(Run *run, Training *training) {
    Job *job = &run->job;
    Inputs *inputs = &training->inputs;
    const InputArguments *arguments = &training->arguments.inputs;
    TrainingData *data = &training->data;
    if (layout_is_image(&data->layout) && !arguments->cluster)
        return STATUS_OK;
    TRY(inputs_read_clusters(job, arguments, inputs));
    TRY(cluster_column_find(job, arguments, run->seed, inputs, inputs));
    TRY(inputs_settle_clusters(job, arguments, run->seed, inputs));
    data->train.matrix = data->recorded = inputs->frames[0].cells;
    data->test.matrix = inputs->frames[1].cells;
    for (int side = 0; side < 2 && inputs->for_kernel; side++) {
        const RowMatrix *from = &inputs->frames[side].cells;
        RowMatrix *to = &inputs->for_kernel->frames[side].cells;
        to->clusters = from->clusters, to->only_cluster = from->only_cluster;
        to->cluster_size = from->cluster_size, to->design_effect = from->design_effect;
    }
    training->held_out_by = data->recorded.clusters ? inputs->cluster_name : NULL;
    if (!arguments->cluster)
        TRY(training_find_new_groups(job, training));
    const bool counts_every_row = arguments->cluster && strcmp(arguments->cluster, "none") == 0;
    return counts_every_row || layout_is_image(&data->layout) ? STATUS_OK
                                                              : training_take_twins(job, training);
}

// A level is known by its text, which a frame of numbers lacks. So where some of them prove to be
// codes, the frames are dropped and read again.
static Status take_hints(Run *run, Training *training) {
    Job *job = &run->job;
    Inputs *inputs = &training->inputs;
    job_phase(job, "choose");
    hints_note_skew(job, &training->data);
    // Trees cut out any value for themselves.
    if (training->arguments.options.arch != ARCH_TREES)
        TRY(hints_take_codes(job, training));
    if (training->codes.count == 0)
        return STATUS_OK;
    const int features = inputs->encoder.feature_count;
    encoder_release(&inputs->encoder);
    arena_release(&inputs->arena);
    TRY(read_frames(run, (Shape){0}, training));
    training->arguments.options.code_features = inputs->encoder.feature_count - features;
    return STATUS_OK;
}

Status training_read_rows(Run *run, Training *training) {
    Job *job = &run->job;
    TrainingArguments *arguments = &training->arguments;
    const TrainingData *data = &training->data;
    Shape image;
    TRY(streaming_check(run, &arguments->inputs));
    TRY(open_tables(job, &arguments->inputs, training));
    TRY(image_shape_choose(arguments->image, &training->inputs, &image));
    TRY(training_choose_architecture(run->options, arguments, image.height > 0));
    TRY(read_frames(run, image, training));
    if (training_has_model(training)) {
        TRY(read_labels(job, training));
        TRY(training_suit_classes(arguments, data->target.classes.count));
        if (arguments->options.method == METHOD_AUTO && !layout_is_image(&data->layout))
            TRY(take_hints(run, training));
        if (training->unlabelled_rows > 0)
            training_data_count_labelled(job->comm, &training->data);
        TRY(take_clusters(run, training));
    }
    return layout_is_image(&data->layout) ? STATUS_OK : training_take_drifted(job, training);
}
