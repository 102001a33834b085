#include "commands/kmm/options.h"

#include "kmm/option_table.h"
#include "mmd/sigma_option.h"

#define AT(member) offsetof(KmmArguments, member)

static const Option table_options[] = {
    {"train", OPTION_INPUT, AT(inputs.train), "FILE", .help = "The table whose rows get weights"},
    {"test", OPTION_INPUT, AT(inputs.test), "FILE", .help = "The table that they should resemble"},
    {"data", OPTION_INPUT, AT(inputs.data), "FILE",
     .help = "In place of both: one table with the arms that --treatment tells apart"},
    {0}};

static const Option study_options[] = {
    {"outcome", OPTION_NAMES, AT(outcomes), "A,B",
     .help = "Estimate these columns' means, shares or effects, with 95% intervals. They are never "
             "features, and the test table need not have them"},
    {"margins", OPTION_INPUT, AT(margins), "FILE",
     .help = "In place of --test: known counts, shares and means, under the headings column, level "
             "and value"},
    {"treatment", OPTION_TEXT, AT(treatment), "COLUMN",
     .help = "The column of --data that gives each row's arm, of up to 20"},
    {"control", OPTION_TEXT, AT(control), "LEVEL",
     .help = "The arm that the others are compared with (default: one named like control, placebo, "
             "none, 0 or false, and otherwise the first)"},
    {"treated", OPTION_TEXT, AT(treated), "LEVEL",
     .help = "The treated level of two; among more, the arm that effects are averaged over"},
    {"estimand", OPTION_CHOICE, AT(estimand), ESTIMAND_NAMES,
     .help = "The average effect on the treated (the default for two arms), on the controls, or on "
             "all rows (the default for more)"},
    {"by", OPTION_TEXT, AT(inputs.by), "COLUMN",
     .help = "Also weigh, check and estimate within each level of this column"},
    {0}};

static const Option method_options[] = {
    SIGMA_OPTION(AT(sigma), SIGMA_HELP),
    {"balance", OPTION_CHOICE, AT(balance), BALANCE_NAMES,
     .help = "means: also match every mean, level share and missing rate exactly"},
    {0}};

static const Option output_options[] = {
    {"out", OPTION_OUTPUT, AT(out), "FILE.h5|.csv|.parquet",
     .help =
         "A weight for each training row, in input order. Without it, only the summary is printed"},
    {"save-model", OPTION_OUTPUT, AT(model), "FILE.h5",
     .help = "A model with which predict weighs new rows; for the default method, and landmark"},
    {0}};

const OptionGroup kmm_option_groups[] = {{"Tables", .options = table_options},
                                         {"Tables", row_weight_options, .offset = AT(inputs)},
                                         {"Tables", cluster_options, .offset = AT(inputs)},
                                         {"Surveys and treatments", .options = study_options},
                                         {"Estimates", estimate_options, .offset = AT(estimate)},
                                         {"Output", .options = output_options},
                                         REPORT_GROUP("Output"),
                                         {"Output", writing_options, .offset = AT(inputs)},
                                         {"Method", kmm_option_table, .offset = AT(kmm)},
                                         {"Method", .options = method_options},
                                         {"Columns", column_options, .offset = AT(inputs)},
                                         {"Reading text", reading_options, .offset = AT(inputs)},
                                         {"Memory", memory_options, .offset = AT(inputs)},
                                         {0}};

void kmm_set_defaults(void *arguments) {
    *(KmmArguments *)arguments =
        (KmmArguments){.kmm = kmm_default_options(), .sigma.count = -1, .estimand = ESTIMAND_UNSET};
}

static Status check_tables(const KmmArguments *arguments) {
    const InputArguments *in = &arguments->inputs;
    const bool has_arms = in->data || arguments->treatment;
    const struct {
        bool is_wrong;
        const char *message;
    } checks[] = {
        {has_arms && (in->train || in->test || arguments->margins),
         "--data and --treatment take the place of --train, --test and --margins; keep one kind"},
        {has_arms && !in->data, "--treatment needs --data FILE, the table with all the arms"},
        {has_arms && !arguments->treatment,
         "--data needs --treatment COLUMN, which tells its arms apart"},
        {!has_arms && arguments->treated, "--treated needs --data FILE and --treatment COLUMN"},
        {!has_arms && arguments->control, "--control needs --data FILE and --treatment COLUMN"},
        {!has_arms && arguments->estimand != ESTIMAND_UNSET,
         "--estimand needs --data FILE and --treatment COLUMN"},
        {!has_arms && !in->train, "kmm needs --train FILE; see mmd_dist kmm --help"},
        {!has_arms && !in->test && !arguments->margins,
         "kmm needs --test FILE, or --margins FILE; see mmd_dist kmm --help"},
        {in->test && arguments->margins, "--margins takes the place of --test; keep one"},
        {in->memory && arguments->margins,
         "--memory streams the tables from disk, which --margins cannot do; it holds only the "
         "columns that have a margin, so leave out --memory"},
        {in->by && arguments->margins,
         "--by weighs each group to test rows of its own, and --margins describe only the whole "
         "population; give its cells as --test FILE with --test-counts, or rake each group apart"},
        {!in->test && in->test_weights,
         "--test-weights needs --test; the weights of the one table go in --train-weights"},
        {!in->test && in->test_counts,
         "--test-counts needs --test; the counts of the one table go in --train-counts"},
    };
    for (int i = 0; i < LENGTH_OF(checks); i++)
        if (checks[i].is_wrong)
            return REFUSE("%s", checks[i].message);
    return STATUS_OK;
}

static Status check_margins(const KmmOptions *options, bool has_checkpoint) {
    if (kmm_asks_for_kernel(options))
        return REFUSE("--margins are met by raking, which has no kernel; of the method's options, "
                      "keep only --bound and --min-ess");
    if (has_checkpoint)
        return REFUSE("--margins takes a few passes over the table, and saves no progress; drop "
                      "--checkpoint");
    return STATUS_OK;
}

Status kmm_resolve_options(const Run *run, KmmArguments *arguments) {
    KmmOptions *options = &arguments->kmm;
    options->bandwidths = bandwidths_from(&arguments->sigma);
    options->seed = run->seed;
    TRY(check_tables(arguments));
    if (arguments->inputs.data)
        arguments->inputs.train = arguments->inputs.data;
    const char *raking = arguments->margins                    ? "--margins"
                         : arguments->balance == BALANCE_MEANS ? "--balance means"
                                                               : NULL;
    if (arguments->model && (raking || arguments->treatment))
        return REFUSE(
            "%s gives weights for these rows alone, and no model; drop it or --save-model",
            raking ? raking : "--treatment");
    if (raking && options->bound < 1)
        return REFUSE("--bound %g is below 1, the mean weight, so no weights can meet it; raise it",
                      options->bound);
    return arguments->margins ? check_margins(options, run->checkpoint) : STATUS_OK;
}

void kmm_add_settings(const KmmArguments *arguments, json_t *settings) {
    inputs_add_settings(&arguments->inputs, settings);
    options_add_settings(study_options, arguments, settings);
    options_add_settings(estimate_options, &arguments->estimate, settings);
    options_add_settings(method_options, arguments, settings);
}
