// The commands train and mask.
#include "command/command.h"

#include "judge/training.h"
#include "mmd/sigma_option.h"
#include "report/training_page.h"

#include <string.h>

#define AT(field) offsetof(TrainingArguments, field)

static const Option schedule_options[] = {
    {"weights", OPTION_INPUT, AT(weights), "FILE",
     .help = "A weight for each training row, as from kmm, used in every loss term"},
    {"steps", OPTION_INTEGER, AT(options.steps), "N",
     .help = "Training steps (default 2000, and more for large tables)", .min = 1, .max = 1e12},
    {"epochs", OPTION_REAL, AT(options.epochs), "N",
     .help = "Passes over the training rows, in place of --steps", .min = ABOVE_ZERO},
    {"batch", OPTION_INTEGER, AT(options.batch), "N",
     .help = "Rows of each table in a step, over all ranks; as many as the tables have gives full "
             "batches "
             "(default 128, and more for large tables)",
     .min = 2},
    {"optimiser", OPTION_CHOICE, AT(options.optimiser), OPTIMISER_NAMES, .help = "Default adam"},
    SIGMA_OPTION(AT(sigma),
                 "Bandwidths of the Gaussian kernel on the matched layers, which are scaled to a "
                 "total deviation of 4, and for the masker (default 1,2,4,8,16,32)"),
    {0}};

static const Option masker_options[] = {
    {"masker", OPTION_CHOICE, AT(options.masker), MASKER_NAMES,
     .help =
         "pattern (default for tables) learns which cells the test rows lack together, and in "
         "which "
         "rows; learned (default for images and named methods) minimises MMD to the test rows; "
         "random hides cells at each column's "
         "missing rate; sampled copies the missing cells of random test rows; erase hides a random "
         "rectangle of an image"},
    {"group-by", OPTION_TEXT, AT(group_by), "COLUMN",
     .help = "With --masker sampled, copy from test rows with the same level of this column"},
    {"masker-hidden", OPTION_INTEGERS, AT(masker_hidden), "N[,N...]",
     .help = "Widths of the masker's hidden layers (default 32,32, and wider for large tables)",
     .min = 1, .max = 1 << 16},
    {"masker-learning-rate", OPTION_REAL, AT(options.masker_rate), "RATE",
     .help = "The masker's highest rate (default 0.005)", .min = ABOVE_ZERO},
    {"masker-sigma", OPTION_REALS, AT(masker_sigma), "S[,S...]",
     .help = "The masker's bandwidths (default: --sigma if given, else 1,2,4,8,16,32 narrowed for "
             "tables "
             "of few columns)",
     .min = MIN_SIGMA, .max = MAX_SIGMA},
    {"temperature", OPTION_REALS, AT(temperature), "FIRST[,LAST]",
     .help = "Of the relaxed mask, falling geometrically (default 0.5,0.1)", .min = 1e-4,
     .max = 100},
    {0}};

static const Option image_options[] = {
    {"image", OPTION_TEXT, AT(image), "HxW[xC]",
     .help = "The feature columns are an image, line by line, with a pixel's channels together. "
             "Arrays of "
             "3 or 4 dimensions are images without it"},
    {"arch", OPTION_CHOICE, AT(arch), ARCH_NAMES,
     .help =
         "The kind of network (default cnn for images, else mlp). cnn has its own defaults: see "
         "docs/images.md"},
    {"erase-area", OPTION_REALS, AT(erase_area), "SHARE[,MOST]",
     .help = "With --masker erase, the share of the image to hide, or a range (default 0.02,0.4)",
     .min = 0, .max = 1},
    {0}};

static json_t *missing_rates_to_json(const MissingRates *rates) {
    json_t *list = json_array();
    for (const MissingRate *rate = rates->of; rate && rate < rates->of + rates->count; rate++)
        json_array_append_new(list, json_pack("{s:o, s:f, s:f, s:f}", "column",
                                              json_text(rate->column), "train", rate->train, "test",
                                              rate->test, "masked", rate->masked));
    return list;
}

static void add_last_point(LossCurve *curve, int64_t step, double loss) {
    if (curve->count == 0)
        *curve = (LossCurve){.count = 1, .steps = {step}, .losses = {loss}};
}

// Scripts may read any curve that the earlier defaults gave. A term that was not minimised is
// measured once, and a model without matching is its own reference.
static json_t *history_to_json(const TrainPlan *plan, const TrainOutcome *outcome) {
    LossCurve curves[CURVE_COUNT];
    memcpy(curves, outcome->curves, sizeof curves);
    if (plan->is_auto || (plan->steps == 0 && plan->masker.kind == MASKER_PATTERN))
        add_last_point(&curves[CURVE_MASKER], plan->steps, outcome->gaps.masked);
    if (plan->is_auto && plan->lambda == 0) {
        add_last_point(&curves[CURVE_MMD2], plan->steps, outcome->gaps.hidden);
        curves[CURVE_REFERENCE_TASK] = curves[CURVE_TASK];
        curves[CURVE_REFERENCE_VALIDATION] = curves[CURVE_VALIDATION];
    }
    return curves_to_json(curves);
}

static json_t *shared_json(const Run *run, const Training *training) {
    const TrainOutcome *outcome = &training->outcome;
    json_t *json =
        json_pack("{s:I, s:I}", "n_train", (json_int_t)training->data.train.matrix.rows.total,
                  "n_test", (json_int_t)training->data.test.matrix.rows.total);
    if (!run->dry_run)
        json_object_update_new(
            json, json_pack("{s:o*, s:o, s:o}", "missing_rates",
                            method_masks(training->plan.method) || training->plan.is_auto
                                ? missing_rates_to_json(&outcome->missing)
                                : NULL,
                            "history", history_to_json(&training->plan, outcome), "out",
                            json_text(training->arguments.out)));
    return json;
}

static Status page(Run *run, const void *training, FILE *out) {
    return page_of_training(out, run, training);
}

static void release(void *training) {
    training_release(training);
}

static const Option model_options[] = {
    {"out", OPTION_OUTPUT, AT(out), "FILE.h5", .help = "The model file", .required = true},
    {"method", OPTION_CHOICE, AT(method), METHOD_NAMES,
     .help =
         "auto (default) finds the kind of shift, chooses among the rest and says why; baseline "
         "corrects nothing; weighted uses --weights, or computes KMM weights; repr, dan "
         "and "
         "jan match hidden layers; mask hides training cells; hybrid is mask and repr"},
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
     .help = "The highest rate; it decays to 0 (default 0.005; under auto, 0.01 for small tables)",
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
     .help = "Train N models from different seeds, and average them (default 1; under auto, 8 "
             "where that is cheap)",
     .min = 1, .max = MAX_MEMBERS},
    {0}};

static void train_set_defaults(void *arguments) {
    *(TrainingArguments *)arguments = train_default_arguments();
}

static Status train_compute(Run *run, void *arguments, void *training) {
    return run_train(run, arguments, training);
}

static Status write_model(Run *run, const void *arguments, void *training) {
    (void)arguments;
    return train_write(run, training);
}

// A number, or each class's probability.
static json_t *mean_to_json(const Target *target, const double *mean) {
    if (!target_has_classes(target))
        return json_number(mean[0]);
    json_t *shares = json_object();
    for (int k = 0; k < target->classes.count; k++)
        json_object_set_new(shares, target->classes.names[k], json_number(mean[k]));
    return shares;
}

static json_t *matching_to_json(const Target *target, const MatchingOutcome *matching,
                                double lambda) {
    static const char *const damage_names[] = {"none", "loss", "gap", "move"};
    const GuardEvidence *evidence = &matching->evidence;
    json_t *json =
        json_pack("{s:f, s:b, s:o}", "lambda_tried", lambda, "backed_off", matching->backed_off,
                  "mean_prediction", mean_to_json(target, matching->mean));
    if (!matching->is_guarded)
        return json;
    const double lost =
        skill_lost(evidence->matched_loss, evidence->reference_loss, evidence->constant_loss);
    json_object_set_new(json, "reference_mean_prediction",
                        mean_to_json(target, matching->reference_mean));
    json_object_set_new(json, "moved", json_number(evidence->moved));
    json_object_set_new(json, "damage", json_string(damage_names[matching->damage]));
    json_object_set_new(json, "validation_loss", json_number(evidence->matched_loss));
    json_object_set_new(json, "reference_validation_loss", json_number(evidence->reference_loss));
    json_object_set_new(json, "skill_lost", json_number(lost));
    json_object_set_new(json, "gap", json_number(evidence->gap));
    json_object_set_new(json, "reference_gap", json_number(evidence->reference_gap));
    json_object_set_new(json, "familiar_share", json_number(evidence->familiar_share));
    json_object_set_new(json, "familiar_move", json_number(evidence->familiar_move));
    json_object_set_new(json, "large_move", json_boolean(is_large_move(target, matching)));
    return json;
}

static json_t *score_to_json(const HeldOutScore *score) {
    json_t *json = metrics_to_json(&score->metrics);
    if (score->metrics.rows > 0) {
        json_object_set_new(json, "loss", json_number(score->loss));
        json_object_set_new(json, "constant_loss", json_number(score->constant_loss));
    }
    return json;
}

static json_t *train_to_json(const Run *run, const void *result) {
    const Training *training = result;
    const TrainOutcome *outcome = &training->outcome;
    const Target *target = &training->data.target;
    json_t *json =
        json_pack("{s:s, s:o, s:o, s:I}", "method", method_name(training_method(training)).text,
                  "why", json_text(training_why(training).text), "target", target_to_json(target),
                  "unlabelled_rows", (json_int_t)training->unlabelled_rows);
    if (!run->dry_run && (training->plan.lambda > 0 || training->plan.is_auto))
        json_object_set_new(json, "matching",
                            matching_to_json(target, &outcome->matching, training->plan.lambda));
    if (!run->dry_run)
        json_object_update_new(json, json_pack("{s:f, s:I, s:o}", "lambda", outcome->lambda,
                                               "steps_kept", (json_int_t)outcome->steps_kept,
                                               "validation", score_to_json(&outcome->validation)));
    if (json_object_update_new(json, shared_json(run, training)) != 0)
        json_release(&json);
    return json;
}

static const OptionGroup train_groups[] = {
    {.title = "Tables", .options = pair_options, .offset = AT(inputs)},
    {.title = "Columns", .options = column_options, .offset = AT(inputs)},
    {.title = "Model", .options = model_options},
    REPORT_GROUP("Model"),
    {.title = "Training", .options = schedule_options},
    {.title = "Masks", .options = masker_options},
    {.title = "Images", .options = image_options},
    {.title = "Reading", .options = reading_options, .offset = AT(inputs)},
    {0}};

const Command train_command = {
    .name = "train",
    .purpose = "Train a model that holds up on the test table",
    .usage = "--train FILE --test FILE --target COLUMN --out MODEL.h5 [OPTIONS]",
    .example = "mpirun -n 4 mmd_dist train --train a.csv --test b.csv --target y --out model.h5",
    .groups = train_groups,
    .takes = TAKES_SEED | TAKES_CHECKPOINT | TAKES_DRY_RUN,
    .arguments_size = sizeof(TrainingArguments),
    .set_defaults = train_set_defaults,
    .result_size = sizeof(Training),
    .compute = train_compute,
    .write = write_model,
    .to_json = train_to_json,
    .page = page,
    .release = release};

static const Option output_options[] = {
    {"out", OPTION_OUTPUT, AT(out), "FILE.csv|.parquet|.h5",
     .help = "The training table's own columns with the masked cells empty, and source_row, from 0",
     .required = true},
    {"copies", OPTION_INTEGER, AT(copies.copies), "N",
     .help = "Masked copies of the table (default 10)", .min = 1, .max = 1e6},
    {"keep-original", OPTION_FLAG, AT(copies.keeps_original),
     .help = "Write the table unmasked before the copies"},
    {0}};

static void mask_set_defaults(void *arguments) {
    *(TrainingArguments *)arguments = mask_default_arguments();
}

static Status mask_compute(Run *run, void *arguments, void *training) {
    return run_mask(run, arguments, training);
}

static json_t *mask_to_json(const Run *run, const void *result) {
    const Training *training = result;
    json_t *json = shared_json(run, training);
    json_object_set_new(
        json, "rows",
        json_integer(copies_rows(&training->arguments.copies, &training->inputs.train)));
    return json;
}

static const OptionGroup mask_groups[] = {
    {.title = "Tables", .options = pair_options, .offset = AT(inputs)},
    {.title = "Columns", .options = column_options, .offset = AT(inputs)},
    {.title = "Output", .options = output_options},
    REPORT_GROUP("Output"),
    {.title = "Output", .options = writing_options, .offset = AT(inputs)},
    {.title = "Masks", .options = masker_options},
    {.title = "Training the masker", .options = schedule_options},
    {.title = "Images", .options = image_options},
    {.title = "Reading", .options = reading_options, .offset = AT(inputs)},
    {0}};

const Command mask_command = {
    .name = "mask",
    .purpose = "Write copies of the training table with cells missing as in the test table",
    .usage = "--train FILE --test FILE --out FILE [OPTIONS]",
    .example = "mmd_dist mask --train a.csv --test b.csv --target y --copies 10 --out masked.csv",
    .groups = mask_groups,
    .takes = TAKES_SEED | TAKES_CHECKPOINT,
    .arguments_size = sizeof(TrainingArguments),
    .set_defaults = mask_set_defaults,
    .result_size = sizeof(Training),
    .compute = mask_compute,
    .to_json = mask_to_json,
    .page = page,
    .release = release};
