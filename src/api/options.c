#include "api/handles.h"

#include "commands/registry.h"

#include <stdlib.h>
#include <string.h>

static const Option page_options[] = {{"keep-report", OPTION_FLAG, offsetof(Run, keeps_page),
                                       .help = "Keep the page of --report in the result"},
                                      {0}};
static const Option library_options[] = {
    {"trust-hdf5", OPTION_FLAG, offsetof(Run, trusts_hdf5),
     .help = "Do not first read HDF5 files in a child process. A damaged one may then crash the "
             "caller"},
    {0}};

Status library_runner_create(const Command *command, Comm comm, Runner *runner) {
    OptionSet *set = &runner->options;
    TRY(runner_create(command, comm, runner));
    if (command->page)
        options_bind(set, (OptionGroup){.title = "Library", .options = page_options}, &runner->run);
    options_bind(set, (OptionGroup){.title = "Library", .options = library_options}, &runner->run);
    return STATUS_OK;
}

static const char *kind_name(OptionType type) {
    switch (type) {
    case OPTION_FLAG:
        return "flag";
    case OPTION_INPUT:
        return "input";
    case OPTION_OUTPUT:
        return "output";
    case OPTION_REALS:
    case OPTION_INTEGERS:
    case OPTION_NAMES:
        return "list";
    default:
        return "value";
    }
}

static Status describe(mmd_dist_options *options) {
    SCOPED(runner_release) Runner runner = {0};
    TRY(library_runner_create(options->command, (Comm){0}, &runner));
    SCOPED_JSON *help = json_object();
    int failures = 0;
    for (int i = 0; i < runner.options.count; i++) {
        const Option *option = runner.options.options[i].option;
        failures |=
            json_object_set_new(help, option->name,
                                json_pack("{s:s, s:s?, s:s?}", "kind", kind_name(option->type),
                                          "value", option->value, "help", option->help));
    }
    options->help = failures ? NULL : json_dumps(help, 0);
    return options->help ? STATUS_OK : FAIL("out of memory for the options");
}

static Status find_command(const char *name, const Command **found) {
    char list[256] = "";
    for (const Command *const *command = commands; (*found = *command); command++) {
        if ((*found)->is_program_only)
            continue;
        if (strcmp((*found)->name, name) == 0)
            return STATUS_OK;
        snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s", *list ? ", " : "",
                 (*found)->name);
    }
    return REFUSE("there is no command '%s'; choose from %s", name, list);
}

static Status create(const char *command, mmd_dist_options **options) {
    if (!options)
        return REFUSE("mmd_dist_options_create needs somewhere to store the handle");
    *options = NULL;
    const Command *found;
    TRY(find_command(command ? command : "", &found));
    *options = calloc(1, sizeof **options);
    if (!*options)
        return FAIL("out of memory for the options");
    (*options)->command = found;
    const Status status = describe(*options);
    if (status != STATUS_OK)
        mmd_dist_options_destroy(options);
    return status;
}

mmd_dist_status mmd_dist_options_create_for(const char *command, mmd_dist_options **options) {
    return (mmd_dist_status)create(command, options);
}

mmd_dist_status mmd_dist_options_create(mmd_dist_options **options) {
    return (mmd_dist_status)create("kmm", options);
}

void mmd_dist_options_destroy(mmd_dist_options **options) {
    if (!options || !*options)
        return;
    for (int i = 0; i < MAX_OPTIONS; i++)
        free((*options)->settings[i].text);
    free((*options)->help);
    free(*options);
    *options = NULL;
}

const char *mmd_dist_options_help(const mmd_dist_options *options) {
    return options ? options->help : NULL;
}

// The value is tried on arguments of its own, so a refused one leaves the options as they were.
static Status set(mmd_dist_options *options, const char *name, const char *text, Setting setting) {
    if (!options || !name || !(text || setting.table || setting.model))
        return REFUSE("setting an option needs options, a name and a value");
    SCOPED(runner_release) Runner trial = {0};
    TRY(library_runner_create(options->command, (Comm){0}, &trial));
    const int place = options_find(&trial.options, name);
    const char *command = options->command->name;
    const char *nearest = place < 0 ? options_nearest(&trial.options, name) : NULL;
    if (nearest)
        return REFUSE("%s has no option '%s'; did you mean %s?", command, name, nearest);
    if (place < 0)
        return REFUSE("%s has no option '%s'", command, name);
    BoundOption *bound = &trial.options.options[place];
    const OptionType type = bound->option->type;
    if (setting.table && (type != OPTION_INPUT || strcmp(name, "model") == 0))
        return REFUSE("--%s does not take a table", name);
    if (!text)
        text = arena_printf(&trial.options.arena, "<%s>", name);
    TRY(arena_status(&trial.options.arena));
    const bool clears = type == OPTION_FLAG && strcmp(text, "false") == 0;
    if (type == OPTION_FLAG && !clears && strcmp(text, "true") != 0)
        return REFUSE("--%s is a flag, and takes true or false, not '%s'", name, text);
    TRY(options_give(&trial.options, bound, text));
    setting.name = bound->option->name;
    setting.text = clears ? NULL : strdup(text);
    if (!clears && !setting.text)
        return FAIL("out of memory for the options");
    free(options->settings[place].text);
    options->settings[place] = setting;
    return STATUS_OK;
}

mmd_dist_status mmd_dist_options_set(mmd_dist_options *options, const char *name,
                                     const char *value) {
    return (mmd_dist_status)set(options, name, value, (Setting){0});
}

mmd_dist_status mmd_dist_options_set_table(mmd_dist_options *options, const char *name,
                                           const mmd_dist_table *table) {
    return (mmd_dist_status)set(options, name, NULL, (Setting){.table = table});
}

mmd_dist_status mmd_dist_options_set_model(mmd_dist_options *options, const mmd_dist_model *model) {
    return (mmd_dist_status)set(options, "model", NULL, (Setting){.model = model});
}

void mmd_dist_options_set_callbacks(mmd_dist_options *options, mmd_dist_progress_callback progress,
                                    mmd_dist_warning_callback warning, void *context) {
    if (options) {
        options->progress = progress;
        options->warning = warning;
        options->context = context;
    }
}
