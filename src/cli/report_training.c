#include "cli/report_training.h"

#include "comm/memory.h"
#include "judge/column_shifts.h"
#include "report/training_page.h"

typedef struct {
    const Training *training;
    const Specimens *specimens;
    const Model *model;
    Inputs recorded; // borrows the training's inputs, but for the test rows
    TrainingViews *views;
    ColumnShifts shifts;
    Arena arena;
} Gathering;

static void gathering_release(Gathering *gathering) {
    arena_release(&gathering->arena);
}

static Status weigh(Comm comm, Arena *arena, const Examples *examples, WeightedRows *rows) {
    const int64_t count = examples->matrix.rows.count;
    double *weights = examples->weights ? ARENA_ARRAY(arena, double, count) : NULL;
    TRY(comm_agree(comm, arena_status(arena)));
    for (int64_t i = 0; weights && i < count; i++)
        weights[i] = examples->weights[i];
    *rows = (WeightedRows){&examples->matrix, weights};
    return STATUS_OK;
}

// Training has clipped the test rows, which would hide the very shifts that matter most.
static Status encode_test_again(Comm comm, Gathering *gathering) {
    Inputs *inputs = &gathering->recorded;
    *inputs = gathering->training->inputs;
    RowMatrix *rows = &inputs->test_rows;
    TRY(memory_check(comm, (double)rows->rows.count * rows->width * sizeof(float),
                     "a second copy of the test table"));
    return encoder_apply(&(Job){comm}, &inputs->encoder, &inputs->test, &gathering->arena, rows);
}

static Status gather_columns(Comm comm, const EncodedPair *pair, Gathering *gathering) {
    const Training *training = gathering->training;
    TrainingViews *views = gathering->views;
    WeightedRows corrected;
    TRY(weigh(comm, &gathering->arena, &training->data.train, &corrected));
    TRY(column_shifts_measure(comm, pair, corrected.weights, &gathering->arena,
                              &gathering->shifts));
    views->columns = &gathering->shifts;
    if (method_masks(training->plan.method)) {
        views->corrected = "masked";
        TRY(weigh(comm, &gathering->arena, &gathering->specimens->masked, &corrected));
    } else if (corrected.weights) {
        views->corrected = "weighted";
    } else {
        corrected.rows = NULL;
    }
    return distributions_count(comm, pair, views->columns, corrected, &views->distributions);
}

// The only place where a training run reads test labels. Leaves `targets` NULL without them.
static Status read_test_labels(const Job *job, const Training *training, Arena *arena,
                               float **targets) {
    const Table *table = &training->inputs.test;
    const Target *target = &training->data.target;
    const int column = labels_are_apart(&training->labels) ? -1 : table_find(table, target->name);
    if (column < 0)
        return STATUS_OK;
    double *truth;
    const Status status = target_read_truth(target, table, column, arena, &truth);
    if (status == STATUS_BAD_INPUT) {
        job_warn(job, "the report has no test residuals: %s", error_message());
        return STATUS_OK;
    }
    TRY(status);
    *targets = ARENA_ARRAY(arena, float, table->rows.count);
    TRY(comm_agree(job->comm, arena_status(arena)));
    for (int64_t i = 0; i < table->rows.count; i++)
        (*targets)[i] =
            (float)(target_has_classes(target) ? truth[i] : target_encode(target, truth[i]));
    return STATUS_OK;
}

// The same rows at every call.
static Status sample_test(Comm comm, uint64_t seed, const Examples *all, Gathering *gathering,
                          Examples *sample) {
    return subset_copy(comm, &gathering->arena, subset_of_all(all, random_key(seed, "report rows")),
                       specimens_max_rows(&gathering->training->data.layout), sample);
}

static Status gather_residuals(Comm comm, const EncodedPair *pair, const Examples *test,
                               Gathering *gathering) {
    const Examples *held_out = &gathering->specimens->held_out;
    Residuals *residuals = &gathering->views->residuals;
    TRY(residuals_begin(comm, pair, &gathering->views->distributions, residuals));
    if (held_out->matrix.rows.total > 0)
        TRY(residuals_add(comm, gathering->model, held_out, &held_out->matrix, SERIES_TRAIN,
                          residuals));
    if (!test->targets)
        return STATUS_OK;
    Examples recorded;
    TRY(sample_test(comm, pair->seed, &(Examples){*pair->test}, gathering, &recorded));
    return residuals_add(comm, gathering->model, test, &recorded.matrix, SERIES_TEST, residuals);
}

static Status gather(Session *session, void *context) {
    Gathering *gathering = context;
    const Comm comm = session->job.comm;
    const Training *training = gathering->training;
    const InputLayout *layout = &training->data.layout;
    const Specimens *specimens = gathering->specimens;
    const Model *model = gathering->model;
    Arena *arena = &gathering->arena;
    if (!specimens->is_whole)
        return FAIL("out of memory for a sample of the rows");
    TrainingViews *views = gathering->views = ARENA_ARRAY(arena, TrainingViews, 1);
    TRY(comm_agree(comm, arena_status(arena)));
    views->has_model = model;
    views->has_images = layout_is_image(layout);

    Examples all_test = training->data.test, test;
    if (model && !views->has_images)
        TRY(read_test_labels(&session->job, training, arena, &all_test.targets));
    TRY(sample_test(comm, session->seed, &all_test, gathering, &test));
    const RowMatrix *masked =
        method_masks(training->plan.method) ? &specimens->masked.matrix : NULL;
    const RowMatrix *const samples[] = {&specimens->plain.matrix, masked, &test.matrix};
    const RowMatrix *const seen[] = {masked ? NULL : samples[SERIES_TRAIN], masked, &test.matrix};
    TRY(projection_make(comm, layout, NULL, samples, &views->inputs));
    if (model)
        TRY(projection_make(comm, layout, model, seen, &views->embedding));
    if (views->has_images)
        return gallery_make(comm, layout, samples, &views->gallery);

    TRY(encode_test_again(comm, gathering));
    const EncodedPair pair = {&training->inputs.encoder, &training->data.train.matrix,
                              &gathering->recorded.test_rows, NULL, session->seed};
    TRY(gather_columns(comm, &pair, gathering));
    return model ? gather_residuals(comm, &pair, &test, gathering) : STATUS_OK;
}

static Status page(Run *run, const void *context, FILE *out) {
    TRY(gather(run, (void *)context));
    json_object_set(run->summary, "settings", run->settings);
    if (out)
        page_of_training(out, run, ((const Gathering *)context)->views);
    return STATUS_OK;
}

void report_training(Session *session, const Training *training, const Specimens *specimens,
                     const Model *model) {
    SCOPED(gathering_release) Gathering gathering = {training, specimens, model};
    if (command_write(&(Command){.page = page}, session, NULL, &gathering) != STATUS_OK)
        return;
}
