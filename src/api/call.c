#include "api/call.h"

#include "comm/rows.h"
#include "store/h5_trial.h"

static bool on_progress(void *context, const char *phase, double fraction) {
    const mmd_dist_options *options = &((Call *)context)->options;
    return options->progress && options->progress(options->context, phase, fraction) != 0;
}

static void on_warning(void *context, const char *message) {
    const mmd_dist_options *options = &((Call *)context)->options;
    if (options->warning)
        options->warning(options->context, message);
}

Status call_enter(MPI_Comm comm, const char *function, const Command *command,
                  const mmd_dist_options *options, Call *call) {
    TRY(entry_begin(comm, &call->entry));
    const Comm own = call->entry.comm;
    call->options = options ? *options : (mmd_dist_options){.command = command};
    TRY(ranks_agree_on_call(own, function, options ? options->command->name : "kmm"));
    TRY(comm_agree(own, library_runner_create(command, own, &call->runner)));
    for (int i = 0; i < MAX_OPTIONS; i++) {
        const Setting setting = call->options.settings[i];
        if (setting.text && options_find(&call->runner.options, setting.name) >= 0)
            *call_setting(call, setting.name) = setting;
    }
    return STATUS_OK;
}

// Local. `line` becomes the command that stands for the call, in output files and on the page.
static Status apply_settings(Call *call, const char **line) {
    Runner *runner = &call->runner;
    OptionSet *set = &runner->options;
    MemoryTable *table = call->tables;
    *line = arena_printf(&set->arena, "mmd_dist %s", runner->command->name);
    for (int i = 0; i < set->count; i++) {
        const Setting *setting = &call->settings[i];
        const Option *option = set->options[i].option;
        if (!setting->text && option->required && option->type != OPTION_OUTPUT)
            return REFUSE("%s needs --%s", runner->command->name, option->name);
        if (!setting->text)
            continue;
        TRY(options_give(set, &set->options[i], setting->text));
        const mmd_dist_table *held = setting->table;
        if (held)
            *table++ =
                (MemoryTable){setting->text, held->is_arrow ? &held->arrow : NULL, &held->array};
        if (setting->model)
            runner->run.model = &setting->model->saved;
        const bool is_flag = option->type == OPTION_FLAG;
        *line = arena_printf(&set->arena, "%s --%s%s%s", *line, option->name, is_flag ? "" : " ",
                             is_flag ? "" : setting->text);
    }
    return arena_status(&set->arena);
}

Status call_run(Call *call, Deliver deliver) {
    const Comm comm = call->entry.comm;
    Runner *runner = &call->runner;
    const char *line = NULL;
    TRY(comm_agree(comm, apply_settings(call, &line)));
    TRY(ranks_agree_on_options(comm, &runner->options, call->settings));
    memory_tables_use(call->tables);
    h5_trials_enable(!runner->run.trusts_hdf5);
    runner->run.returns_rows = true;
    const Listener listener = {.progress = on_progress, .warning = on_warning, .context = call};
    return runner_run(runner, listener, line, deliver);
}

void call_end(Call *call) {
    runner_release(&call->runner);
    entry_end(&call->entry);
}

RowRange call_own_rows(const Call *call, const Table *table) {
    const Comm comm = call->entry.comm;
    const mmd_dist_table *held = NULL;
    for (int i = 0; i < 2 && !held; i++) {
        const int place = options_find(&call->runner.options, i == 0 ? "train" : "data");
        held = place < 0 ? NULL : call->settings[place].table;
    }
    return held ? (RowRange){table_places(table), comm_sum_below(comm, held->rows), held->rows}
                : range_of_rank(comm, table_places(table));
}

Status call_move_rows(RowResults results, RowRange wanted, void *out) {
    const Table *table = results.table;
    const size_t row_bytes = row_results_bytes(results);
    const char *kept = results.values ? (const char *)results.values : (const char *)results.masks;
    if (table->left_out.count == 0)
        return rows_redistribute(table->comm, row_bytes, table->rows, kept, wanted, out);
    SCOPED_ARENA(scratch);
    const RowRange places = left_out_places(&table->left_out, table->comm, table->rows);
    void *all = arena_alloc(&scratch, places.count, row_bytes);
    TRY(comm_agree(table->comm, arena_status(&scratch)));
    for (int64_t i = 0; i < places.count * results.width; i++) {
        if (results.values)
            ((double *)all)[i] = results.left_out_value;
        else
            ((bool *)all)[i] = true;
    }
    for (int64_t i = 0; i < table->rows.count; i++) {
        const int64_t place = left_out_place(&table->left_out, table->rows.first + i);
        memcpy((char *)all + (place - places.first) * row_bytes, kept + i * row_bytes, row_bytes);
    }
    return rows_redistribute(table->comm, row_bytes, places, all, wanted, out);
}
