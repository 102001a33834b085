#include "run/train_options.h"

#include "mmd/sigma_option.h"

#define AT(field) offsetof(TrainingArguments, field)

const Option schedule_options[] = {
    {"weights", OPTION_INPUT, AT(weights), "FILE",
     "A weight for each training row, as from kmm, used in every loss term"},
    {"steps", OPTION_INTEGER, AT(options.steps), "N",
     "Training steps (default 2000, and more for large tables)", 1, 1e12},
    {"epochs", OPTION_REAL, AT(options.epochs), "N",
     "Passes over the training rows, in place of --steps", ABOVE_ZERO},
    {"batch", OPTION_INTEGER, AT(options.batch), "N",
     "Rows of each table in a step, over all ranks; as many as the tables have gives full batches "
     "(default 128, and more for large tables)",
     2},
    {"optimiser", OPTION_CHOICE, AT(options.optimiser), OPTIMISER_NAMES, "Default adam"},
    SIGMA_OPTION(AT(sigma),
                 "Bandwidths of the Gaussian kernel on the matched layers, which are scaled to a "
                 "total deviation of 4, and for the masker (default 1,2,4,8,16,32)"),
    {0}};

const Option masker_options[] = {
    {"masker", OPTION_CHOICE, AT(options.masker), MASKER_NAMES,
     "learned (default) minimises MMD to the test rows; random hides cells at each column's "
     "missing rate; sampled copies the missing cells of random test rows; erase hides a random "
     "rectangle of an image"},
    {"group-by", OPTION_TEXT, AT(group_by), "COLUMN",
     "With --masker sampled, copy from test rows with the same level of this column"},
    {"masker-hidden", OPTION_INTEGERS, AT(masker_hidden), "N[,N...]",
     "Widths of the masker's hidden layers (default 32,32, and wider for large tables)", 1,
     1 << 16},
    {"masker-learning-rate", OPTION_REAL, AT(options.masker_rate), "RATE",
     "The masker's highest rate (default 0.005)", ABOVE_ZERO},
    {"masker-sigma", OPTION_REALS, AT(masker_sigma), "S[,S...]",
     "The masker's bandwidths (default: --sigma if given, else 1,2,4,8,16,32 narrowed for tables "
     "of few columns)",
     MIN_SIGMA, MAX_SIGMA},
    {"temperature", OPTION_REALS, AT(temperature), "FIRST[,LAST]",
     "Of the relaxed mask, falling geometrically (default 0.5,0.1)", 1e-4, 100},
    {0}};

const Option image_options[] = {
    {"image", OPTION_TEXT, AT(image), "HxW[xC]",
     "The feature columns are an image, line by line, with a pixel's channels together. Arrays of "
     "3 or 4 dimensions are images without it"},
    {"arch", OPTION_CHOICE, AT(options.arch), ARCH_NAMES,
     "The kind of network (default cnn for images, else mlp). cnn has its own defaults: see "
     "docs/images.md"},
    {"erase-area", OPTION_REALS, AT(erase_area), "SHARE[,MOST]",
     "With --masker erase, the share of the image to hide, or a range (default 0.02,0.4)", 0, 1},
    {0}};

Status refuse_unused(const Session *session, const char *const *names, const char *reason) {
    for (; *names; names++)
        if (options_given(&session->options, *names))
            return REFUSE("--%s has no effect %s; leave it out", *names, reason);
    return STATUS_OK;
}

static Widths widths_from(const NumberList *list) {
    Widths widths = {list->count};
    for (int i = 0; i < list->count; i++)
        widths.widths[i] = (int)list->values[i];
    return widths;
}

static Status gather_erased_area(const Session *session, TrainingArguments *arguments) {
    static const char *const for_erasing[] = {"erase-area", NULL};
    const NumberList *given = &arguments->erase_area;
    double *area = arguments->options.erased_area;
    if (arguments->options.masker != MASKER_ERASE || given->count == 0)
        return refuse_unused(session, for_erasing, "without --masker erase");
    area[0] = given->values[0];
    area[1] = given->values[given->count - 1];
    if (given->count > 2 || area[0] > area[1])
        return REFUSE("--erase-area takes one share, or the least and then the largest");
    return STATUS_OK;
}

Status train_options_gather(const Session *session, TrainingArguments *arguments) {
    static const char *const for_learned[] = {"masker-hidden", "masker-learning-rate",
                                              "masker-sigma",  "temperature",
                                              "masker-steps",  NULL};
    static const char *const for_sampled[] = {"group-by", NULL};
    TrainOptions *options = &arguments->options;
    const NumberList *temperature = &arguments->temperature;
    if (options->steps > 0 && options->epochs > 0)
        return REFUSE("--steps and --epochs both set the length of training; keep one");
    if (temperature->count > 2)
        return REFUSE("--temperature takes one value, or a first and a last one");
    if (options->masker != MASKER_LEARNED)
        TRY(refuse_unused(session, for_learned, "unless the masker is learned"));
    if (options->masker != MASKER_SAMPLED)
        TRY(refuse_unused(session, for_sampled, "without --masker sampled"));
    TRY(gather_erased_area(session, arguments));
    options->seed = session->seed;
    options->hidden = widths_from(&arguments->hidden);
    options->masker_hidden = widths_from(&arguments->masker_hidden);
    options->bandwidths = bandwidths_from(&arguments->sigma);
    options->masker_bandwidths = bandwidths_from(&arguments->masker_sigma);
    options->first_temperature = temperature->values[0];
    options->last_temperature = temperature->values[temperature->count == 2];
    return STATUS_OK;
}
