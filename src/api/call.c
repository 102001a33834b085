#include "api/call.h"

#include "command/path_checks.h"
#include "store/h5_trial.h"

static bool on_progress(void *context, const char *phase, double fraction) {
    const mmd_dist_options *options = context;
    return options->progress && options->progress(options->context, phase, fraction) != 0;
}

static void on_warning(void *context, const char *message) {
    const mmd_dist_options *options = context;
    if (options->warning)
        options->warning(options->context, message);
}

Status call_enter(MPI_Comm comm, const char *function, const mmd_dist_options *options,
                  Call *call) {
    TRY(entry_begin(comm, &call->entry));
    const Comm own = call->entry.comm;
    call->options = options ? *options : (mmd_dist_options){.api = api_command_find("kmm")};
    TRY(ranks_agree_on_call(own, function, call->options.api->command->name));
    return comm_agree(own, binding_create(call->options.api, own, &call->binding));
}

// Local. `line` becomes the command that stands for the call, in output files and on the page.
static Status apply_settings(Call *call, const char **line) {
    Binding *binding = &call->binding;
    OptionSet *set = &binding->set;
    MemoryTable *table = call->tables;
    const SavedModel *model = NULL;
    *line = arena_printf(&set->arena, "mmd_dist %s", binding->api->command->name);
    for (int i = 0; i < set->count; i++) {
        const Setting *setting = &call->options.settings[i];
        const Option *option = set->options[i].option;
        if (!setting->text && option->required && option->type != OPTION_OUTPUT)
            return REFUSE("%s needs --%s", binding->api->command->name, option->name);
        if (!setting->text)
            continue;
        TRY(options_give(set, &set->options[i], setting->text));
        if (setting->table)
            *table++ = (MemoryTable){setting->text, setting->table, table_from_handle};
        if (setting->model)
            model = &setting->model->saved;
        const bool is_flag = option->type == OPTION_FLAG;
        *line = arena_printf(&set->arena, "%s --%s%s%s", *line, option->name, is_flag ? "" : " ",
                             is_flag ? "" : setting->text);
    }
    if (binding->api->prepare)
        binding->api->prepare(binding->arguments, model);
    return arena_status(&set->arena);
}

Status call_begin(Call *call) {
    const Comm comm = call->entry.comm;
    Binding *binding = &call->binding;
    const char *line = NULL;
    TRY(comm_agree(comm, apply_settings(call, &line)));
    TRY(ranks_agree_on_options(comm, binding, call->options.settings));
    memory_tables_use(call->tables);
    h5_trials_enable(!binding->trusts_hdf5);
    binding->run.wants_page = binding->keeps_report;
    TRY(run_begin(
        &binding->run,
        (Listener){.progress = on_progress, .warning = on_warning, .context = &call->options},
        line));
    return check_output_paths(comm, &binding->set);
}

void call_end(Call *call) {
    binding_release(&call->binding);
    entry_end(&call->entry);
}

RowRange call_own_rows(const Call *call, RowRange even) {
    const mmd_dist_table *table = NULL;
    for (int i = 0; i < 2 && !table; i++) {
        const int place = binding_find(&call->binding, i == 0 ? "train" : "data");
        table = place < 0 ? NULL : call->options.settings[place].table;
    }
    return table
               ? (RowRange){even.total, comm_sum_below(call->entry.comm, table->rows), table->rows}
               : even;
}
