// The short cuts for two arrays of doubles, which give numbers and no result handle.
#include "api/call.h"

#include "commands/mmd/mmd.h"
#include "commands/registry.h"

static mmd_dist_table table_of(const double *values, int64_t rows, int columns) {
    return (mmd_dist_table){.array = {.element = {.kind = ELEMENT_FLOAT, .bytes = sizeof(double)},
                                      .dimensions = 2,
                                      .sizes = {rows, columns},
                                      .values = values},
                            .rows = rows};
}

static Status check_array(Comm comm, const mmd_dist_table *table) {
    return table->array.sizes[1] < 1 ? REFUSE("the number of columns must be at least 1")
           : table->rows < 0         ? REFUSE("rank %d passed a negative number of rows", comm.rank)
           : table->rows > 0 && !table->array.values
               ? REFUSE("rank %d passed rows but no array", comm.rank)
               : STATUS_OK;
}

// `tables` are the training and the test table.
static Status enter(MPI_Comm callers, const char *function, const Command *command,
                    const mmd_dist_options *options, const mmd_dist_table tables[2], Call *call) {
    TRY(call_enter(callers, function, command, options, call));
    if (options && options->command != &kmm_command)
        return REFUSE("%s takes the options of kmm, from mmd_dist_options_create", function);
    for (int i = 0; i < 2; i++)
        TRY(comm_agree(call->entry.comm, check_array(call->entry.comm, &tables[i])));
    *call_setting(call, "train") = (Setting){.text = "<train>", .table = &tables[0]};
    *call_setting(call, "test") = (Setting){.text = "<test>", .table = &tables[1]};
    return STATUS_OK;
}

static Status deliver_weights(void *context) {
    const Call *call = context;
    const Runner *runner = &call->runner;
    if (runner->run.explains_failure)
        return STATUS_OK;
    const RowResults even = runner->command->rows(runner->state);
    return call_move_rows(even, call_own_rows(call, even.table), call->result);
}

static Status run_kmm(MPI_Comm callers, const mmd_dist_options *options,
                      const mmd_dist_table tables[2], double *weights) {
    SCOPED(call_end) Call call = {0};
    call.result = weights;
    TRY(enter(callers, "mmd_dist_kmm", &kmm_command, options, tables, &call));
    const Comm comm = call.entry.comm;
    if (comm_any(comm, call_setting(&call, "dry-run")->text != NULL))
        return REFUSE("a dry run gives only a summary, so it needs mmd_dist_run");
    if (comm_any(comm, call_setting(&call, "by")->text != NULL))
        return REFUSE("--by gives each row two weights, so it needs mmd_dist_run");
    if (comm_any(comm, !weights && tables[0].rows > 0))
        return REFUSE("a rank passed training rows but no array for their weights");
    const char *fail_on = call_setting(&call, "fail-on")->text;
    call.runner.run.skips_verdict =
        !comm_any(comm, call.options.warning || call_setting(&call, "report")->text || !fail_on ||
                            strcmp(fail_on, "never") != 0);
    return call_run(&call, deliver_weights);
}

mmd_dist_status mmd_dist_kmm(MPI_Comm comm, const mmd_dist_options *options, int columns,
                             const double *train, int64_t train_rows, const double *test,
                             int64_t test_rows, double *weights) {
    const mmd_dist_table tables[] = {table_of(train, train_rows, columns),
                                     table_of(test, test_rows, columns)};
    return (mmd_dist_status)run_kmm(comm, options, tables, weights);
}

static Status deliver_estimate(void *context) {
    const Call *call = context;
    const MmdResult *result = call->runner.state;
    *(MmdEstimate *)call->result = result->estimate;
    return STATUS_OK;
}

// The third table has the weights, or no values.
static Status run_mmd(MPI_Comm callers, const mmd_dist_options *options,
                      const mmd_dist_table tables[3], MmdEstimate *estimate) {
    // mmd has these names too, but here they were set for the run of kmm.
    static const char *const of_kmm[] = {"landmarks", "report", "fail-on", "checkpoint",
                                         "checkpoint-interval"};
    SCOPED(call_end) Call call = {.result = estimate};
    TRY(enter(callers, "mmd_dist_mmd", &mmd_command, options, tables, &call));
    for (int i = 0; i < LENGTH_OF(of_kmm); i++)
        *call_setting(&call, of_kmm[i]) = (Setting){0};
    if (comm_any(call.entry.comm, tables[2].array.values != NULL)) {
        if (comm_any(call.entry.comm, !tables[2].array.values && tables[2].rows > 0))
            return REFUSE("weights must be given on every rank that has training rows, or on none");
        *call_setting(&call, "weights") = (Setting){.text = "<weights>", .table = &tables[2]};
    }
    call.runner.run.skips_verdict = true;
    return call_run(&call, deliver_estimate);
}

mmd_dist_status mmd_dist_mmd(MPI_Comm comm, const mmd_dist_options *options, int columns,
                             const double *train, int64_t train_rows, const double *test,
                             int64_t test_rows, const double *weights, double *biased,
                             double *unbiased) {
    const mmd_dist_table tables[] = {table_of(train, train_rows, columns),
                                     table_of(test, test_rows, columns),
                                     table_of(weights, train_rows, 1)};
    MmdEstimate estimate = {0};
    const Status status = run_mmd(comm, options, tables, &estimate);
    if (status == STATUS_OK && biased)
        *biased = estimate.biased;
    if (status == STATUS_OK && unbiased)
        *unbiased = estimate.unbiased;
    return (mmd_dist_status)status;
}
