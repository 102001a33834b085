#include "commands/train/options.h"

#include "mmd/sigma_option.h"

#define AT(field) offsetof(TrainingArguments, field)

const Option schedule_options[] = {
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

const Option masker_options[] = {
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

const Option image_options[] = {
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

void training_set_defaults(void *arguments) {
    *(TrainingArguments *)arguments = (TrainingArguments){.options = train_options_default(),
                                                          .sigma.count = NOT_GIVEN,
                                                          .method = NOT_GIVEN,
                                                          .arch = NOT_GIVEN,
                                                          .kernel = KMM_KERNEL_UNSET,
                                                          .task = TASK_AUTO - 1};
}

static Status refuse_if_set(bool is_set, const char *name, const char *reason) {
    return is_set ? REFUSE("--%s has no effect %s; leave it out", name, reason) : STATUS_OK;
}

static Status refuse_learned_masker_options(const TrainingArguments *arguments,
                                            const char *reason) {
    TRY(refuse_if_set(arguments->masker_hidden.count > 0, "masker-hidden", reason));
    TRY(refuse_if_set(arguments->options.masker_rate > 0, "masker-learning-rate", reason));
    TRY(refuse_if_set(arguments->masker_sigma.count > 0, "masker-sigma", reason));
    TRY(refuse_if_set(arguments->temperature.count > 0, "temperature", reason));
    return refuse_if_set(arguments->options.masker_steps > 0, "masker-steps", reason);
}

static Status refuse_schedule(const TrainingArguments *arguments, const char *reason) {
    TRY(refuse_if_set(arguments->weights, "weights", reason));
    TRY(refuse_if_set(arguments->options.steps > 0, "steps", reason));
    TRY(refuse_if_set(arguments->options.epochs > 0, "epochs", reason));
    TRY(refuse_if_set(arguments->options.batch > 0, "batch", reason));
    TRY(refuse_if_set(arguments->options.optimiser != NOT_GIVEN, "optimiser", reason));
    return refuse_if_set(arguments->sigma.count != NOT_GIVEN, "sigma", reason);
}

// An option of the paper's matching or of its masker asks for them, as it always has.
static void choose_defaults(TrainingArguments *arguments) {
    TrainOptions *options = &arguments->options;
    const bool tunes_masker = refuse_learned_masker_options(arguments, "") != STATUS_OK;
    const bool tunes_matching =
        options->lambda != NOT_GIVEN || options->skips_guard || arguments->sigma.count != NOT_GIVEN;
    options->method = arguments->method == NOT_GIVEN ? METHOD_AUTO : arguments->method;
    if (arguments->method == NOT_GIVEN && (tunes_masker || tunes_matching)) {
        options->method = METHOD_HYBRID;
        options->why = "Options of its matching or its learned masker were given without --method.";
    }
    const bool trains_masker =
        tunes_masker || (options->masker_only && refuse_schedule(arguments, "") != STATUS_OK);
    const bool is_free = options->masker_only || options->method == METHOD_AUTO;
    if (options->masker == NOT_GIVEN && is_free && trains_masker)
        options->masker = MASKER_LEARNED;
}

static Status check_method(const TrainingArguments *arguments) {
    static const char unless_matching[] = "unless --method is repr, dan, jan or hybrid";
    static const char unless_masking[] = "unless --method is auto, mask or hybrid";
    const TrainOptions *options = &arguments->options;
    TRY(refuse_if_set(arguments->kernel != KMM_KERNEL_UNSET &&
                          !training_computes_weights(arguments),
                      "kernel", "unless --method weighted computes the weights"));
    if (!method_matches(options->method)) {
        TRY(refuse_if_set(options->lambda != NOT_GIVEN, "lambda", unless_matching));
        TRY(refuse_if_set(options->skips_guard, "no-guard", unless_matching));
    }
    if (method_masks(options->method) || options->method == METHOD_AUTO)
        return STATUS_OK;
    TRY(refuse_if_set(options->masker != NOT_GIVEN, "masker", unless_masking));
    TRY(refuse_if_set(arguments->group_by, "group-by", unless_masking));
    TRY(refuse_learned_masker_options(arguments, unless_masking));
    return refuse_if_set(arguments->erase_area.count > 0, "erase-area", unless_masking);
}

static Status check_masker(const TrainingArguments *arguments, MaskerKind masker) {
    static const char unless_learned[] = "unless the masker is learned";
    const NumberList *area = &arguments->erase_area;
    if (masker != MASKER_LEARNED && arguments->options.masker_only)
        TRY(refuse_schedule(arguments, unless_learned));
    if (arguments->temperature.count > 2)
        return REFUSE("--temperature takes one value, or a first and a last one");
    if (masker != MASKER_LEARNED)
        TRY(refuse_learned_masker_options(arguments, unless_learned));
    if (masker != MASKER_SAMPLED)
        TRY(refuse_if_set(arguments->group_by, "group-by", "without --masker sampled"));
    if (masker != MASKER_ERASE)
        TRY(refuse_if_set(area->count > 0, "erase-area", "without --masker erase"));
    if (area->count > 2 || (area->count == 2 && area->values[0] > area->values[1]))
        return REFUSE("--erase-area takes one share, or the least and then the largest");
    return STATUS_OK;
}

static Widths widths_from(const NumberList *list) {
    Widths widths = {.count = list->count};
    for (int i = 0; i < list->count; i++)
        widths.widths[i] = (int)list->values[i];
    return widths;
}

Status training_resolve_options(TrainingArguments *arguments) {
    TrainOptions *options = &arguments->options;
    const NumberList *temperature = &arguments->temperature, *area = &arguments->erase_area;
    choose_defaults(arguments);
    TRY(check_method(arguments));
    TRY(check_masker(arguments, masker_of(options, false)));
    if (options->steps > 0 && options->epochs > 0)
        return REFUSE("--steps and --epochs both set the length of training; keep one");
    options->hidden = widths_from(&arguments->hidden);
    options->masker_hidden = widths_from(&arguments->masker_hidden);
    if (arguments->sigma.count > 0)
        options->bandwidths = bandwidths_from(&arguments->sigma);
    options->masker_bandwidths = bandwidths_from(&arguments->masker_sigma);
    options->first_temperature = temperature->values[0];
    options->last_temperature = temperature->values[temperature->count == 2];
    for (int end = 0; end < 2 && area->count > 0; end++)
        options->erased_area[end] = area->values[end * (area->count - 1)];
    return STATUS_OK;
}

Status training_choose_architecture(TrainingArguments *arguments, bool has_images) {
    static const char with_cnn[] = "with --arch cnn, the default for images";
    TrainOptions *options = &arguments->options;
    const bool is_cnn = arguments->arch == NOT_GIVEN ? has_images : arguments->arch == ARCH_CNN;
    options->arch = is_cnn ? ARCH_CNN : ARCH_MLP;
    if (!has_images && (is_cnn || options->masker == MASKER_ERASE))
        return REFUSE("%s needs images: give arrays of 3 or 4 dimensions, or add --image HxW",
                      is_cnn ? "--arch cnn" : "--masker erase");
    TRY(refuse_if_set(has_images && arguments->group_by, "group-by", "on images"));
    TRY(refuse_if_set(has_images && arguments->inputs.max_levels > 0, "max-levels", "on images"));
    TRY(refuse_if_set(is_cnn && arguments->hidden.count > 0, "hidden", with_cnn));
    return refuse_if_set(is_cnn && arguments->masker_hidden.count > 0, "masker-hidden", with_cnn);
}
