#include "run/study/arguments.h"

#include "store/json.h"

const Option study_table_options[] = {
    {"train", OPTION_INPUT, offsetof(InputArguments, train), "FILE",
     .help = "The table whose rows get weights"},
    {"test", OPTION_INPUT, offsetof(InputArguments, test), "FILE",
     .help = "The table that they should resemble"},
    {"data", OPTION_INPUT, offsetof(InputArguments, data), "FILE",
     .help = "In place of both: one table with the two groups that --treatment tells apart"},
    {0}};

#define AT(member) offsetof(StudyArguments, member)

const Option study_options[] = {
    {"outcome", OPTION_NAMES, AT(outcomes), "A,B",
     .help = "Estimate these columns' means, shares or effects, with 95% intervals. They are never "
             "features, and the test table need not have them"},
    {"margins", OPTION_INPUT, AT(margins), "FILE",
     .help = "In place of --test: known counts, shares and means, under the headings column, level "
             "and value"},
    {"treatment", OPTION_TEXT, AT(treatment), "COLUMN",
     .help = "The column of --data that tells the treated rows from the controls"},
    {"treated", OPTION_TEXT, AT(treated), "LEVEL",
     .help = "The treated level, unless it is 1 or true"},
    {"estimand", OPTION_CHOICE, AT(estimand), ESTIMAND_NAMES,
     .help = "The average effect on the treated (the default), on the controls, or on all rows"},
    {0}};

const Option balance_options[] = {
    {"balance", OPTION_CHOICE, AT(balance), BALANCE_NAMES,
     .help = "means: also match every mean, level share and missing rate exactly"},
    {0}};

static Status check_tables(const StudyArguments *study, const InputArguments *in) {
    const bool has_groups = in->data || study->treatment;
    const struct {
        bool is_wrong;
        const char *message;
    } checks[] = {
        {has_groups && (in->train || in->test || study->margins),
         "--data and --treatment take the place of --train, --test and --margins; keep one kind"},
        {has_groups && !in->data, "--treatment needs --data FILE, the table with both groups"},
        {has_groups && !study->treatment,
         "--data needs --treatment COLUMN, which tells its two groups apart"},
        {!has_groups && study->treated, "--treated needs --data FILE and --treatment COLUMN"},
        {!has_groups && study->estimand != ESTIMAND_UNSET,
         "--estimand needs --data FILE and --treatment COLUMN"},
        {!has_groups && !in->train, "kmm needs --train FILE; see mmd_dist kmm --help"},
        {!has_groups && !in->test && !study->margins,
         "kmm needs --test FILE, or --margins FILE; see mmd_dist kmm --help"},
        {in->test && study->margins, "--margins takes the place of --test; keep one"},
        {in->memory && study->margins,
         "--memory streams the tables from disk, which --margins cannot do; it holds only the "
         "columns that have a margin, so leave out --memory"},
        {!in->test && in->test_weights,
         "--test-weights needs --test; the weights of the one table go in --train-weights"},
    };
    for (int i = 0; i < LENGTH_OF(checks); i++)
        if (checks[i].is_wrong)
            return REFUSE("%s", checks[i].message);
    return STATUS_OK;
}

static Status check_margins(const KmmOptions *options, bool has_checkpoint) {
    if (options->kernel != KMM_KERNEL_UNSET || kmm_kernel_of(options) != KMM_LEARNED ||
        options->max_steps || !isnan(options->tolerance))
        return REFUSE("--margins are met by raking, which has no kernel; of the method's options, "
                      "keep only --bound and --min-ess");
    if (has_checkpoint)
        return REFUSE("--margins takes a few passes over the table, and saves no progress; drop "
                      "--checkpoint");
    return STATUS_OK;
}

Status study_check(const StudyArguments *study, const InputArguments *inputs,
                   const KmmOptions *options, bool saves_model, bool has_checkpoint) {
    TRY(check_tables(study, inputs));
    const char *raking = study->margins                    ? "--margins"
                         : study->balance == BALANCE_MEANS ? "--balance means"
                                                           : NULL;
    if (saves_model && (raking || study->treatment))
        return REFUSE(
            "%s gives weights for these rows alone, and no model; drop it or --save-model",
            raking ? raking : "--treatment");
    if (raking && options->bound < 1)
        return REFUSE("--bound %g is below 1, the mean weight, so no weights can meet it; raise it",
                      options->bound);
    return study->margins ? check_margins(options, has_checkpoint) : STATUS_OK;
}

InputArguments study_inputs(const StudyArguments *study, InputArguments inputs, Arena *arena) {
    const NameList outcomes = study->outcomes;
    const char **names = ARENA_ARRAY(arena, const char *, outcomes.count + 1);
    for (int i = 0; names && i <= outcomes.count; i++)
        names[i] = i < outcomes.count ? outcomes.names[i] : study->treatment;
    inputs.set_aside = (NameList){outcomes.count + (study->treatment != NULL), names};
    inputs.train = inputs.data ? inputs.data : inputs.train;
    return inputs;
}

void study_add_settings(const StudyArguments *study, InputArguments inputs, json_t *settings) {
    inputs.train = inputs.data ? inputs.data : inputs.train;
    inputs_add_settings(&inputs, settings);
    json_t *outcomes = study->outcomes.count > 0 ? json_array() : NULL;
    for (int i = 0; i < study->outcomes.count; i++)
        json_array_append_new(outcomes, json_text(study->outcomes.names[i]));
    const Estimand estimand = study->estimand == ESTIMAND_UNSET ? ESTIMAND_ATT : study->estimand;
    json_object_update_new(
        settings, json_pack("{s:o*, s:o*, s:o*, s:s*, s:s*}", "outcome", outcomes, "treatment",
                            study->treatment ? json_text(study->treatment) : NULL, "treated",
                            study->treated ? json_text(study->treated) : NULL, "estimand",
                            study->treatment ? text_choice(ESTIMAND_NAMES, estimand).text : NULL,
                            "balance", study->balance == BALANCE_MEANS ? "means" : NULL));
}
