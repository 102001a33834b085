#include "commands/train/training.h"

#include "train/holdout.h"
#include "train/strays.h"
#include "train/trainer.h"

#define AT(field) offsetof(TrainingArguments, field)

static const Option model_options[] = {
    {"out", OPTION_OUTPUT, AT(out), "FILE.h5", .help = "The model file", .required = true},
    {"method", OPTION_CHOICE, AT(method), METHOD_NAMES,
     .help = "auto (default) masks if the test rows lack more cells, and says why; "
             "baseline corrects nothing; weighted uses --weights, or computes KMM weights; repr, "
             "dan and jan match hidden layers; mask hides training cells; hybrid is mask and repr. "
             "An option of the matching or of the learned masker makes hybrid the default"},
    {"arch", OPTION_CHOICE, AT(arch), ARCH_NAMES,
     .help = "The kind of model (default: for tables, a blend of trees and mlp under auto, and "
             "otherwise mlp; for images, cnn, which has its own defaults)"},
    {"drifted", OPTION_NAMES, AT(drifted), "A,B",
     .help = "Columns of numbers whose readings have drifted in the test table, while what they "
             "measure has not changed. The model then expects the test table's readings"},
    {"kernel", OPTION_CHOICE, AT(kernel), KMM_KERNEL_NAMES,
     .help = "Of the weights that --method weighted computes, as for kmm (default learned)"},
    {"task", OPTION_CHOICE, AT(task), "regression|classification",
     .help = "Default: classification for text, two values or a few whole numbers"},
    {"log-target", OPTION_FLAG, AT(log_target),
     .help = "Fit the logarithm of the target. Predictions are in its own units"},
    {"hidden", OPTION_INTEGERS, AT(hidden), "N[,N...]",
     .help = "Widths of the hidden layers (default 64,64,32, and wider for large tables)", .min = 1,
     .max = 1 << 16},
    {"learning-rate", OPTION_REAL, AT(options.rate), "RATE",
     .help = "The highest rate; it decays to 0 (default 0.005; under auto, 0.01)",
     .min = ABOVE_ZERO},
    {"lambda", OPTION_REAL, AT(options.lambda), "X",
     .help = "The weight of the MMD term. By default it is 10, or 0 if the guard finds that "
             "matching does "
             "damage"},
    {"no-guard", OPTION_FLAG, AT(options.skips_guard),
     .help = "Train no model with lambda 0 to compare with"},
    {"validation", OPTION_REAL, AT(options.validation), "SHARE",
     .help =
         "Training rows to hold out (default 0.25, and at most 20,000 rows; auto goes down to 0.1)",
     .min = 0, .max = 0.9},
    {"masker-steps", OPTION_INTEGER, AT(options.masker_steps), "N",
     .help =
         "Train the masker alone for N steps first, then freeze it (default 1500 with --arch cnn; "
         "otherwise it learns beside the predictor)",
     .min = 1, .max = 1e12},
    {"ensemble", OPTION_INTEGER, AT(options.members), "N",
     .help = "Train N networks from different seeds, and average them (default 1; under auto, 8 "
             "where that is cheap)",
     .min = 1, .max = MAX_MEMBERS},
    {0}};

// In the table's order, so that the order in which they were named is no part of a job's identity.
static json_t *drifted_names(const TrainingData *data) {
    json_t *names = json_array();
    for (int d = 0; d < data->drifted.count; d++)
        json_array_append_new(names,
                              json_text(data->layout.columns[data->drifted.of[d].column].name));
    return names;
}

static Status compute(Run *run, void *state) {
    Training *training = state;
    const TrainingArguments *arguments = &training->arguments;
    Job *job = &run->job;
    const Target *target = &training->data.target;
    if (!arguments->inputs.target)
        return REFUSE(
            "train needs --target COLUMN, the column to predict; see mmd_dist train --help");
    TRY(training_load(run, training));
    const bool needs_kmm = training_computes_weights(arguments);
    const char *kernel = arguments->kernel == KMM_GAUSSIAN ? "gaussian" : "learned";
    TRY(training_settle(run,
                        json_pack("{s:s, s:b, s:o, s:s*}", "task", target_task_name(target),
                                  "log_target", arguments->log_target, "drifted",
                                  drifted_names(&training->data), "kernel",
                                  needs_kmm ? kernel : NULL),
                        training));
    TRY(strays_leave_out(job, &training->data));
    SCOPED_STATE(kept, job);
    if (needs_kmm && !run->dry_run)
        TRY(training_weigh(run, training));
    TRY(training_measure_cover(job, training));
    run_measure_memory(run);
    TRY(holdout_take(job->comm, run->seed, training->plan.validation_rows, &training->inputs.arena,
                     &training->data));
    if (run->dry_run)
        return training_dry_run(run, training);
    TRY(train_model(job, &training->plan, &training->data, &training->inputs.arena,
                    &training->model, &training->outcome, &training->previews));
    warn_about_training(job, &training->plan, target, &training->outcome);
    training_judge(run, training);
    json_object_set_new(run->provenance, "lambda_used", json_number(training->outcome.lambda));
    return STATUS_OK;
}

static Status save_model(Comm comm, const Run *run, const void *state, const char *path) {
    const Training *training = state;
    return model_save(comm, path, run->provenance, &training->model);
}

static Status write_model(Run *run, const void *state) {
    const char *out = ((const Training *)state)->arguments.out;
    if (!out)
        return STATUS_OK;
    job_phase(&run->job, "write");
    return save_model(run->job.comm, run, state, out);
}

static const OptionGroup groups[] = {
    {.title = "Tables", .options = pair_options, .offset = AT(inputs)},
    {.title = "Columns", .options = column_options, .offset = AT(inputs)},
    {.title = "Columns", .options = cluster_options, .offset = AT(inputs)},
    {.title = "Model", .options = model_options},
    REPORT_GROUP("Model"),
    {.title = "Training", .options = schedule_options},
    {.title = "Masks", .options = masker_options},
    {.title = "Images", .options = image_options},
    {.title = "Reading", .options = reading_options, .offset = AT(inputs)},
    {.title = "Memory", .options = memory_options, .offset = AT(inputs)},
    {0}};

const Command train_command = {
    .name = "train",
    .purpose = "Train a model that holds up on the test table",
    .usage = "--train FILE --test FILE --target COLUMN --out MODEL.h5 [OPTIONS]",
    .example = "mmd_dist train --train a.csv --test b.csv --target y --out model.h5",
    .groups = groups,
    .takes = TAKES_SEED | TAKES_CHECKPOINT | TAKES_DRY_RUN,
    .set_defaults = training_set_defaults,
    .size = sizeof(Training),
    .compute = compute,
    .write = write_model,
    .to_json = train_to_json,
    .print = train_print,
    .save_model = save_model,
    .page = training_page,
    .release = training_release};
