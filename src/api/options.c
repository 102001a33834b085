#include "api/options.h"

#include "base/text.h"
#include "kmm/option_table.h"
#include "mmd/sigma_option.h"

#include <stdlib.h>
#include <string.h>

static const Option other_options[] = {
    SIGMA_OPTION(offsetof(mmd_dist_options, arguments.sigma), SIGMA_HELP),
    {"scale", OPTION_CHOICE, offsetof(mmd_dist_options, arguments.inputs.scale),
     .value = "standard|minmax|none"},
    {"seed", OPTION_INTEGER, .offset = offsetof(mmd_dist_options, seed)},
    {0}};

mmd_dist_options api_options_in_force(const mmd_dist_options *given) {
    return given ? *given : (mmd_dist_options){.arguments = kmm_default_arguments()};
}

mmd_dist_status mmd_dist_options_create(mmd_dist_options **options) {
    if (!options)
        return (mmd_dist_status)REFUSE(
            "mmd_dist_options_create needs somewhere to store the handle");
    *options = malloc(sizeof **options);
    if (!*options)
        return (mmd_dist_status)FAIL("out of memory for the options");
    **options = api_options_in_force(NULL);
    return MMD_DIST_OK;
}

void mmd_dist_options_destroy(mmd_dist_options **options) {
    if (options) {
        free(*options);
        *options = NULL;
    }
}

static Status set(mmd_dist_options *options, const char *name, const char *value) {
    const Option *const tables[] = {kmm_option_table, other_options};
    char *const targets[] = {(char *)&options->arguments.kmm, (char *)options};
    SCOPED_ARENA(scratch);
    Suggestion suggestion = {.typed = name};
    for (int i = 0; i < LENGTH_OF(tables); i++) {
        for (const Option *option = tables[i]; option->name; option++) {
            if (strcmp(option->name, name) == 0)
                return option_store(option, value, targets[i] + option->offset, &scratch);
            suggestion_offer(&suggestion, option->name);
        }
    }
    if (suggestion.nearest)
        return REFUSE("there is no option '%s'; did you mean %s?", name, suggestion.nearest);
    return REFUSE("there is no option '%s'", name);
}

mmd_dist_status mmd_dist_options_set(mmd_dist_options *options, const char *name,
                                     const char *value) {
    if (!options || !name || !value)
        return (mmd_dist_status)REFUSE("mmd_dist_options_set needs options, a name and a value");
    // A refused value must leave the options as they were.
    mmd_dist_options changed = *options;
    const Status status = set(&changed, name, value);
    if (status == STATUS_OK)
        *options = changed;
    return (mmd_dist_status)status;
}

void mmd_dist_options_set_callbacks(mmd_dist_options *options, mmd_dist_progress_callback progress,
                                    mmd_dist_warning_callback warning, void *context) {
    if (options) {
        options->progress = progress;
        options->warning = warning;
        options->context = context;
    }
}
