#include "base/text.h"
#include "cli/command.h"
#include "cli/print/print.h"
#include "cli/report_training.h"
#include "run/kmm.h"
#include "run/training.h"
#include "train/forecast.h"
#include "train/trainer.h"

#include <string.h>

typedef struct {
    TrainingArguments shared;
    int task; // from --task: a TaskKind, less one
    bool log_target;
} Arguments;

#define AT(field) offsetof(Arguments, field)

static const Option model_options[] = {
    {"out", OPTION_OUTPUT, AT(shared.out), "FILE.h5", "The model file", .required = true},
    {"method", OPTION_CHOICE, AT(shared.options.method), METHOD_NAMES,
     "baseline corrects nothing; weighted uses --weights, or computes KMM weights; repr, dan and "
     "jan match hidden layers; mask hides training cells; hybrid (default) is mask and repr"},
    {"task", OPTION_CHOICE, AT(task), "regression|classification",
     "Default: classification for text, two values or a few whole numbers"},
    {"log-target", OPTION_FLAG, AT(log_target), NULL,
     "Fit the logarithm of the target. Predictions are in its own units"},
    {"hidden", OPTION_INTEGERS, AT(shared.hidden), "N[,N...]",
     "Widths of the hidden layers (default 64,64,32, and wider for large tables)", 1, 1 << 16},
    {"learning-rate", OPTION_REAL, AT(shared.options.rate), "RATE",
     "The highest rate; it decays to 0 (default 0.005)", ABOVE_ZERO},
    {"lambda", OPTION_REAL, AT(shared.options.lambda), "X",
     "The weight of the MMD term. By default it is 10, or 0 if the guard finds that matching does "
     "damage"},
    {"no-guard", OPTION_FLAG, AT(shared.options.skips_guard), NULL,
     "Train no model with lambda 0 to compare with"},
    {"validation", OPTION_REAL, AT(shared.options.validation), "SHARE",
     "Training rows to hold out (default 0.25, and at most 20,000 rows)", 0, 0.9},
    {"masker-steps", OPTION_INTEGER, AT(shared.options.masker_steps), "N",
     "Train the masker alone for N steps first, then freeze it (default 1500 with --arch cnn; "
     "otherwise it learns beside the predictor)",
     1, 1e12},
    {"ensemble", OPTION_INTEGER, AT(shared.options.members), "N",
     "Train N models from different seeds, and average them (default 1)", 1, MAX_MEMBERS},
    {0}};

static void set_defaults(void *arguments) {
    *(Arguments *)arguments = (Arguments){{.options = train_options_default()}, TASK_AUTO - 1};
}

static Status check_arguments(const Session *session, const Arguments *arguments) {
    static const char *const for_matching[] = {"lambda", "no-guard", NULL};
    static const char *const for_masking[] = {"masker",
                                              "group-by",
                                              "masker-hidden",
                                              "masker-learning-rate",
                                              "masker-sigma",
                                              "temperature",
                                              "masker-steps",
                                              "erase-area",
                                              NULL};
    const Method method = arguments->shared.options.method;
    if (!arguments->shared.inputs.target)
        return REFUSE(
            "train needs --target COLUMN, the column to predict; see mmd_dist train --help");
    if (!method_matches(method))
        TRY(refuse_unused(session, for_matching, "unless --method is repr, dan, jan or hybrid"));
    if (!method_masks(method))
        TRY(refuse_unused(session, for_masking, "unless --method is mask or hybrid"));
    return STATUS_OK;
}

static Status read_labels(Session *session, const Arguments *arguments, Training *training) {
    Inputs *inputs = &training->inputs;
    TrainingData *data = &training->data;
    const InputArguments *named = &arguments->shared.inputs;
    const Labels *labels = &training->labels;
    TaskKind task = arguments->task + 1;
    for (int i = 0; i < named->categorical.count && task == TASK_AUTO; i++)
        if (table_find(labels->table, named->categorical.names[i]) == labels->column)
            task = TASK_CLASSIFICATION;
    TRY(target_fit(&session->job, labels->table, labels->column, task, arguments->log_target,
                   &inputs->arena, &data->target, &data->train.targets));
    const int64_t unlabelled = training_data_unlabelled(session->job.comm, data);
    json_object_set_new(session->summary, "target", target_to_json(&data->target));
    json_object_set_new(session->summary, "unlabelled_rows", json_integer(unlabelled));
    if (unlabelled > 0)
        job_warn(&session->job,
                 "training rows without a label are left out of the task loss: %s of %s",
                 text_count(unlabelled).text, text_count(inputs->train.rows.total).text);
    return STATUS_OK;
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

// The weights that `mmd_dist kmm` gives for these tables. Training's checkpoints keep them.
static Status weigh_by_kmm(Session *session, const Arguments *arguments, Training *training) {
    Job *job = &session->job;
    const RowRange rows = training->inputs.train.rows;
    Arena *arena = &training->inputs.arena;
    double *weights = ARENA_ARRAY(arena, double, rows.count);
    TRY(comm_agree(job->comm, arena_status(arena)));
    const bool is_saved = h5_has(&job->checkpoint.earlier, "train/weights");
    if (!is_saved) {
        const Inputs *inputs = &training->inputs;
        KmmArguments step = kmm_default_arguments();
        step.is_step = true;
        step.inputs = arguments->shared.inputs;
        step.inputs.open_tables = (const Table *[]){&inputs->train, &inputs->test, NULL};
        step.inputs.train = inputs->train.path;
        step.inputs.test = inputs->test.path;
        SCOPED(kmm_result_release) KmmResult kmm = {0};
        if (layout_is_image(&training->data.layout))
            TRY(copy_pixels(job->comm, &training->data, &kmm.inputs));
        TRY(run_kmm(session, &step, &kmm));
        memcpy(weights, kmm.weights, rows.count * sizeof *weights);
    }
    TRY(job_keep_rows(job, "train/weights", VALUE_DOUBLE, rows.total, 1, weights));
    return training_data_weigh(job->comm, arena, weights, &training->data);
}

static Status estimate(Session *session, const Training *training, bool needs_kmm) {
    const TrainingData *data = &training->data;
    const int ranks = (int)session->planned_ranks;
    Phase phases[TRAIN_FORECAST_PHASES];
    int count;
    if (needs_kmm)
        job_warn(&session->job,
                 "the estimate leaves out the KMM weights; see mmd_dist kmm --dry-run");
    TRY(train_forecast(session->job.comm, &training->plan, data, ranks, phases, &count));
    const double rows = (double)(data->train.matrix.rows.total + data->test.matrix.rows.total);
    run_forecast(session,
                 rows / ranks * sizeof(float) * (data->layout.width + 2) +
                     plan_bytes(&training->plan, data, ranks),
                 phases, count);
    return STATUS_OK;
}

static Status run(Session *session, void *untyped, void *result) {
    Arguments *arguments = untyped;
    Job *job = &session->job;
    const Method method = arguments->shared.options.method;
    TRY(check_arguments(session, arguments));
    json_object_set_new(session->summary, "method", json_string(method_name(method).text));
    Training *training = result;
    TRY(training_load(session, &arguments->shared, training));
    training->inputs.may_hold_label = false;
    TRY(read_labels(session, arguments, training));
    const char *task = target_has_classes(&training->data.target) ? "classification" : "regression";
    TRY(training_settle(session, &arguments->shared,
                        json_pack("{s:s, s:b}", "task", task, "log_target", arguments->log_target),
                        training));
    const bool needs_kmm = method == METHOD_WEIGHTED && !arguments->shared.weights;
    if (session->dry_run)
        return estimate(session, training, needs_kmm);
    SCOPED_STATE(state, job);
    if (needs_kmm)
        TRY(weigh_by_kmm(session, arguments, training));
    Model model;
    SCOPED(specimens_release) Specimens specimens = {0};
    TRY(train_model(job, &training->plan, &training->data, &training->inputs.arena, &model,
                    session->summary, session->wants_page ? &specimens : NULL));
    job_phase(job, "write");
    json_object_set_new(session->summary, "out", json_text(arguments->shared.out));
    json_object_set(session->provenance, "lambda_used",
                    json_object_get(session->summary, "lambda"));
    TRY(model_save(job->comm, arguments->shared.out, session->provenance, &model,
                   &training->inputs.encoder));
    report_training(session, training, &specimens, &model);
    return STATUS_OK;
}

static void print_matching(const json_t *matching) {
    const double moved = json_number_at(matching, "moved");
    const bool has_classes = json_is_object(json_object_get(matching, "mean_prediction"));
    const char *damage = json_string_value(json_object_get(matching, "damage"));
    printf("Matching: lambda %g, ", json_number_at(matching, "lambda_tried"));
    if (!damage) {
        printf("with no guard\n");
        return;
    }
    printf("%s\n  %svalidation loss %.4g without matching, %.4g with it\n",
           json_is_true(json_object_get(matching, "backed_off"))
               ? "which did damage, so the model is the one with lambda 0"
           : strcmp(damage, "none") != 0 ? "which seems to do damage"
           : json_is_true(json_object_get(matching, "large_move"))
               ? "which moved the predictions far; only test labels can show if that helps"
               : "with no sign of damage",
           has_classes ? "" : "standardised ",
           json_number_at(matching, "reference_validation_loss"),
           json_number_at(matching, "validation_loss"));
    const char *verb =
        json_is_true(json_object_get(matching, "backed_off")) ? "would have moved" : "moved";
    if (has_classes)
        printf("  it %s %.1f%% of the test rows' mean probability between classes\n", verb,
               100 * moved);
    else
        printf("  it %s the mean test prediction from %.4g to %.4g (%+.2f deviations)\n", verb,
               json_number_at(matching, "reference_mean_prediction"),
               json_number_at(matching, "mean_prediction"), moved);
}

static void print(const json_t *summary) {
    const json_t *settings = json_object_get(summary, "settings");
    const json_t *target = json_object_get(summary, "target");
    printf("\nModel: %s, %s of %s", json_text_at(summary, "method"), json_text_at(target, "task"),
           json_text_at(target, "name"));
    if (json_object_get(target, "classes"))
        printf(" (%zu classes)", json_array_size(json_object_get(target, "classes")));
    if (json_number_at(settings, "ensemble") > 1)
        printf(", the average of %g", json_number_at(settings, "ensemble"));
    const int64_t steps = (int64_t)json_number_at(settings, "steps");
    const int64_t kept = (int64_t)json_number_at(summary, "steps_kept");
    printf("\nTraining: %s steps of %s rows", text_count(steps).text,
           text_count_at(settings, "batch").text);
    if (kept < steps)
        printf("; later steps overfitted, so step %s is kept", text_count(kept).text);
    putchar('\n');
    print_metrics("Validation", json_object_get(summary, "validation"));
    if (json_object_get(summary, "matching"))
        print_matching(json_object_get(summary, "matching"));
    print_missing_rates(summary);
    printf("\nWrote %s\n", json_text_at(summary, "out"));
}

static void release(void *result) {
    training_release(result);
}

const Command train_command = {
    "train",
    "Train a model that holds up on the test table",
    "--train FILE --test FILE --target COLUMN --out MODEL.h5 [OPTIONS]",
    "mpirun -n 4 mmd_dist train --train a.csv --test b.csv --target y --method hybrid --out "
    "model.h5",
    (const OptionGroup[]){{"Tables", pair_options, AT(shared.inputs)},
                          {"Columns", column_options, AT(shared.inputs)},
                          {"Model", model_options},
                          REPORT_GROUP("Model"),
                          {"Training", schedule_options, AT(shared)},
                          {"Masks", masker_options, AT(shared)},
                          {"Images", image_options, AT(shared)},
                          {"Reading", reading_options, AT(shared.inputs)},
                          {0}},
    TAKES_SEED | TAKES_CHECKPOINT | TAKES_DRY_RUN,
    sizeof(Arguments),
    set_defaults,
    .print = print,
    .result_size = sizeof(Training),
    .compute = run,
    .release = release};
