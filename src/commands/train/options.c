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
             "batches (default 128, and more for large tables)",
     .min = 2},
    {"optimiser", OPTION_CHOICE, AT(options.optimiser), OPTIMISER_NAMES, .help = "Default adam"},
    SIGMA_OPTION(AT(sigma),
                 "Bandwidths of the Gaussian kernel, for the masker and for train's matched "
                 "layers, which are scaled to a total deviation of 4 (default 1,2,4,8,16,32)"),
    {0}};

const Option masker_options[] = {
    {"masker", OPTION_CHOICE, AT(options.masker), MASKER_NAMES,
     .help = "pattern (default for tables) learns which cells the test rows lack together, and in "
             "which rows; learned (default for images and named methods) minimises MMD to the test "
             "rows; random hides cells at each column's missing rate; sampled copies the missing "
             "cells of random test rows; erase hides a random rectangle of an image"},
    {"group-by", OPTION_TEXT, AT(group_by), "COLUMN",
     .help = "With --masker sampled, copy from test rows with the same level of this column"},
    {"masker-hidden", OPTION_INTEGERS, AT(masker_hidden), "N[,N...]",
     .help = "Widths of the masker's hidden layers (default 32,32, and wider for large tables)",
     .min = 1, .max = 1 << 16},
    {"masker-learning-rate", OPTION_REAL, AT(options.masker_rate), "RATE",
     .help = "The masker's highest rate (default 0.005)", .min = ABOVE_ZERO},
    {"masker-sigma", OPTION_REALS, AT(masker_sigma), "S[,S...]",
     .help = "The masker's bandwidths (default: --sigma if given, else 1,2,4,8,16,32 narrowed for "
             "tables of few columns)",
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

// Lists of options, which NULL ends.
#define NAMED(...) ((const char *const[]){__VA_ARGS__, NULL})
#define OF_LEARNED_MASKER                                                                          \
    "masker-hidden", "masker-learning-rate", "masker-sigma", "temperature", "masker-steps"
#define OF_SCHEDULE "weights", "steps", "epochs", "batch", "optimiser", "sigma"

static const char *first_given(const OptionSet *set, const char *const *names) {
    for (; *names; names++) {
        const int place = options_find(set, *names);
        if (place >= 0 && set->options[place].given)
            break;
    }
    return *names;
}

static Status refuse_given(const OptionSet *set, const char *const *names, const char *reason) {
    const char *name = first_given(set, names);
    return name ? REFUSE("--%s has no effect %s; leave it out", name, reason) : STATUS_OK;
}

// An option of the paper's matching or of its masker asks for them.
static void choose_defaults(const OptionSet *set, TrainingArguments *arguments) {
    TrainOptions *options = &arguments->options;
    const bool tunes_masker = first_given(set, NAMED(OF_LEARNED_MASKER));
    const bool tunes_matching = first_given(set, NAMED("lambda", "no-guard", "sigma"));
    options->method = arguments->method == NOT_GIVEN ? METHOD_AUTO : arguments->method;
    const bool names_trees = arguments->arch != NOT_GIVEN && arch_has_trees(arguments->arch);
    if (arguments->method == NOT_GIVEN && !names_trees && (tunes_masker || tunes_matching)) {
        options->method = METHOD_HYBRID;
        options->why = "Options of its matching or its learned masker were given without --method.";
    }
    const bool trains_masker =
        tunes_masker || (options->masker_only && first_given(set, NAMED(OF_SCHEDULE)));
    const bool is_free = options->masker_only || options->method == METHOD_AUTO;
    if (options->masker == NOT_GIVEN && is_free && trains_masker)
        options->masker = MASKER_LEARNED;
}

static Status check_method(const OptionSet *set, const TrainingArguments *arguments) {
    const Method method = arguments->options.method;
    if (!training_computes_weights(arguments))
        TRY(refuse_given(set, NAMED("kernel"), "unless --method weighted computes the weights"));
    if (method != METHOD_AUTO && arguments->drifted.count > 0)
        return REFUSE("--drifted belongs to --method auto, and %s is the paper's method, which "
                      "alters no reading; leave out --drifted or %s",
                      method_name(method).text,
                      arguments->options.why ? "the options of matching and of the learned masker"
                                             : "--method");
    if (!method_matches(method))
        TRY(refuse_given(set, NAMED("lambda", "no-guard"),
                         "unless --method is repr, dan, jan or hybrid"));
    if (method_masks(method) || method == METHOD_AUTO)
        return STATUS_OK;
    return refuse_given(set, NAMED("masker", "group-by", OF_LEARNED_MASKER, "erase-area"),
                        "unless --method is auto, mask or hybrid");
}

static Status check_masker(const OptionSet *set, const TrainingArguments *arguments) {
    const MaskerKind masker = masker_of(&arguments->options, false);
    const NumberList *area = &arguments->erase_area;
    if (masker != MASKER_LEARNED && arguments->options.masker_only)
        TRY(refuse_given(set, NAMED(OF_SCHEDULE), "unless the masker is learned"));
    if (arguments->temperature.count > 2)
        return REFUSE("--temperature takes one value, or a first and a last one");
    if (masker != MASKER_LEARNED)
        TRY(refuse_given(set, NAMED(OF_LEARNED_MASKER), "unless the masker is learned"));
    if (masker != MASKER_SAMPLED)
        TRY(refuse_given(set, NAMED("group-by"), "without --masker sampled"));
    if (masker != MASKER_ERASE)
        TRY(refuse_given(set, NAMED("erase-area"), "without --masker erase"));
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

Status training_resolve_options(const OptionSet *set, TrainingArguments *arguments) {
    TrainOptions *options = &arguments->options;
    const NumberList *temperature = &arguments->temperature, *area = &arguments->erase_area;
    choose_defaults(set, arguments);
    TRY(check_method(set, arguments));
    TRY(check_masker(set, arguments));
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

static Status check_trees(const OptionSet *set, const TrainOptions *options, bool has_images) {
    const ShortText arch = text_choice(ARCH_NAMES, options->arch);
    if (has_images)
        return REFUSE("--arch %s is for tables, and these are images; use --arch mlp or cnn",
                      arch.text);
    if (method_matches(options->method))
        return REFUSE("--arch %s has trees, which have no hidden layer for --method %s to match; "
                      "use --arch mlp, or --method auto",
                      arch.text, method_name(options->method).text);
    if (options->arch == ARCH_BLEND)
        return STATUS_OK;
    return refuse_given(
        set, NAMED("hidden", "learning-rate", "steps", "epochs", "batch", "optimiser", "ensemble"),
        "with --arch trees");
}

// Each class takes a tree of its own in every round.
Status training_suit_classes(TrainingArguments *arguments, int classes) {
    enum { MAX_BLENDED_CLASSES = 64 };
    if (arguments->arch == NOT_GIVEN && arguments->options.arch == ARCH_BLEND &&
        classes > MAX_BLENDED_CLASSES)
        arguments->options.arch = ARCH_MLP;
    if (arch_has_trees(arguments->options.arch) && classes > MAX_FOREST_OUTPUTS)
        return REFUSE("the target has %d classes, and trees take at most %d; use --arch mlp",
                      classes, MAX_FOREST_OUTPUTS);
    return STATUS_OK;
}

Status training_choose_architecture(const OptionSet *set, TrainingArguments *arguments,
                                    bool has_images) {
    TrainOptions *options = &arguments->options;
    const bool blends = options->method == METHOD_AUTO;
    options->arch = arguments->arch != NOT_GIVEN ? arguments->arch
                    : has_images                 ? ARCH_CNN
                    : blends                     ? ARCH_BLEND
                                                 : ARCH_MLP;
    const bool is_cnn = options->arch == ARCH_CNN;
    if (arch_has_trees(options->arch))
        TRY(check_trees(set, options, has_images));
    if (!has_images && (is_cnn || options->masker == MASKER_ERASE))
        return REFUSE("%s needs images: give arrays of 3 or 4 dimensions, or add --image HxW",
                      is_cnn ? "--arch cnn" : "--masker erase");
    if (has_images)
        TRY(refuse_given(set, NAMED("group-by", "max-levels"), "on images"));
    if (has_images && arguments->drifted.count > 0)
        return REFUSE("--drifted is for a table's columns; for images that have drifted, use "
                      "--method repr");
    if (is_cnn)
        TRY(refuse_given(set, NAMED("hidden", "masker-hidden"),
                         "with --arch cnn, the default for images"));
    return STATUS_OK;
}
