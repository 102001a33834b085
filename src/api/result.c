// A run through the public API. Its result is copied out whole, so that it outlives the tables and
// the communicator, and can be freed by one rank alone.
#include "api/call.h"

#include "commands/registry.h"

#include <stdlib.h>
#include <string.h>

struct mmd_dist_result {
    char *summary, *report;
    RowRange rows;
    RowResults own;
    mmd_dist_model *model;
    Arena arena;
};

// Gives every rank a copy of rank 0's text, which it frees. NULL there is a lack of memory.
static Status spread_text(Comm comm, char *text, Arena *arena, char **copy) {
    int64_t size = text ? (int64_t)strlen(text) : 0;
    *copy = text ? arena_printf(arena, "%s", text) : NULL;
    free(text);
    TRY(comm_broadcast_bytes(comm, 0, arena, copy, &size));
    return size > 0 ? STATUS_OK : FAIL("out of memory for the result");
}

static Status keep_summary(const Runner *runner, mmd_dist_result *result) {
    const Comm comm = runner->run.job.comm;
    SCOPED_JSON *summary = comm.rank == 0 ? summary_to_json(runner) : NULL;
    return spread_text(comm, summary ? json_dumps(summary, JSON_INDENT(2)) : NULL, &result->arena,
                       &result->summary);
}

// As in the program, a page that cannot be made does not cost the result.
static void keep_report(Runner *runner, mmd_dist_result *result) {
    Run *run = &runner->run;
    const Listener callers = run->job.listener;
    char *text = NULL;
    run->job.listener = (Listener){.warnings = run->warnings};
    Status status = runner_page(runner, &text);
    run->job.listener = callers;
    if (status == STATUS_OK)
        status = spread_text(run->job.comm, text, &result->arena, &result->report);
    else
        free(text);
    if (status == STATUS_OK)
        return;
    result->report = NULL;
    job_warn(&run->job, "the result is complete, but has no report: %s", error_message());
}

static Status keep_rows(const Call *call, RowResults even, mmd_dist_result *result) {
    const Comm comm = call->entry.comm;
    if (!even.values && !even.masks)
        return STATUS_OK;
    result->rows = call_own_rows(call, even.table);
    void *moved = arena_alloc(&result->arena, result->rows.count, row_results_bytes(even));
    TRY(comm_agree(comm, arena_status(&result->arena)));
    result->own = (RowResults){.width = even.width,
                               .values = even.values ? moved : NULL,
                               .masks = even.masks ? moved : NULL};
    return call_move_rows(even, result->rows, moved);
}

static Status deliver(void *context) {
    Call *call = context;
    mmd_dist_result *result = call->result;
    Runner *runner = &call->runner;
    const Command *command = runner->command;
    if (runner->run.explains_failure)
        return STATUS_OK;
    TRY(keep_summary(runner, result));
    if (runner->run.dry_run)
        return STATUS_OK;
    if (command->rows)
        TRY(keep_rows(call, command->rows(runner->state), result));
    if (command->save_model)
        TRY(model_of_result(runner, &result->model));
    if (call->runner.run.keeps_page)
        keep_report(runner, result);
    return STATUS_OK;
}

static Status run_command(MPI_Comm comm, const mmd_dist_options *options,
                          mmd_dist_result **result) {
    SCOPED(call_end) Call call = {0};
    TRY(call_enter(comm, "mmd_dist_run", options ? options->command : commands[0], options, &call));
    if (comm_any(call.entry.comm, !options || !result) || !result)
        return REFUSE(
            "mmd_dist_run needs options, and somewhere to store the result, on every rank");
    call.result = *result = calloc(1, sizeof **result);
    TRY(comm_agree(call.entry.comm, *result ? STATUS_OK : FAIL("out of memory for the result")));
    return *result ? call_run(&call, deliver) : STATUS_FAILED;
}

mmd_dist_status mmd_dist_run(MPI_Comm comm, const mmd_dist_options *options,
                             mmd_dist_result **result) {
    if (result)
        *result = NULL;
    const Status status = run_command(comm, options, result);
    if (status != STATUS_OK && status != STATUS_BAD_VERDICT)
        mmd_dist_result_destroy(result);
    return (mmd_dist_status)status;
}

const char *mmd_dist_result_summary(const mmd_dist_result *result) {
    return result ? result->summary : NULL;
}

const char *mmd_dist_result_report(const mmd_dist_result *result) {
    return result ? result->report : NULL;
}

int64_t mmd_dist_result_first_row(const mmd_dist_result *result) {
    return result ? result->rows.first : 0;
}

int64_t mmd_dist_result_rows(const mmd_dist_result *result) {
    return result ? result->rows.count : 0;
}

int64_t mmd_dist_result_width(const mmd_dist_result *result) {
    return result ? result->own.width : 0;
}

const double *mmd_dist_result_values(const mmd_dist_result *result) {
    return result ? result->own.values : NULL;
}

const uint8_t *mmd_dist_result_masks(const mmd_dist_result *result) {
    return result ? (const uint8_t *)result->own.masks : NULL;
}

mmd_dist_model *mmd_dist_result_take_model(mmd_dist_result *result) {
    mmd_dist_model *model = result ? result->model : NULL;
    if (model)
        result->model = NULL;
    return model;
}

void mmd_dist_result_destroy(mmd_dist_result **result) {
    if (result && *result) {
        mmd_dist_model_destroy(&(*result)->model);
        arena_release(&(*result)->arena);
        free(*result);
        *result = NULL;
    }
}
