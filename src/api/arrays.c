// The short cuts for two arrays of doubles, which give numbers and no result handle.
#include "api/call.h"

#include "comm/rows.h"
#include "run/kmm.h"
#include "run/mmd.h"

#include <math.h>

// Declare as `SCOPED(array_call_end) ArrayCall call = {...};`, with the two tables.
typedef struct {
    mmd_dist_table train, test;
    Call call;
    RowRange own_rows, even_rows; // of the training table
} ArrayCall;

static void array_call_end(ArrayCall *arrays) {
    call_end(&arrays->call);
}

static mmd_dist_table table_of(const double *values, int64_t rows, int columns) {
    return (mmd_dist_table){.array = {.element = {.kind = ELEMENT_FLOAT, .bytes = sizeof(double)},
                                      .dimensions = 2,
                                      .sizes = {rows, columns},
                                      .values = values},
                            .rows = rows};
}

static Status check_array(Comm comm, const mmd_dist_table *table, const char *name) {
    const double columns = (double)table->array.sizes[1];
    if (comm_max(comm, columns) != comm_min(comm, columns) || columns < 1)
        return REFUSE("the number of columns must be at least 1, and the same on every rank");
    TRY(comm_agree(comm, table->rows < 0
                             ? REFUSE("rank %d passed a negative number of rows", comm.rank)
                         : table->rows > 0 && !table->array.values
                             ? REFUSE("rank %d passed rows but no array", comm.rank)
                             : STATUS_OK));
    return comm_sum_i64(comm, table->rows) > 0 ? STATUS_OK
                                               : REFUSE("the %s table has no rows", name);
}

static Status begin(MPI_Comm callers, const char *function, const mmd_dist_options *options,
                    ArrayCall *arrays) {
    Call *call = &arrays->call;
    TRY(call_enter(callers, function, options, call));
    const Comm comm = call->entry.comm;
    if (call->options.api->command != &kmm_command)
        return REFUSE("%s takes the options of kmm, from mmd_dist_options_create", function);
    TRY(check_array(comm, &arrays->train, "training"));
    TRY(check_array(comm, &arrays->test, "test"));
    Setting *settings = call->options.settings;
    settings[binding_find(&call->binding, "train")] =
        (Setting){.text = "<train>", .table = &arrays->train};
    settings[binding_find(&call->binding, "test")] =
        (Setting){.text = "<test>", .table = &arrays->test};
    TRY(call_begin(call));
    if (call->binding.run.dry_run)
        return REFUSE("a dry run gives only a summary, so it needs mmd_dist_run");
    arrays->even_rows = range_of_rank(comm, comm_sum_i64(comm, arrays->train.rows));
    arrays->own_rows = call_own_rows(call, arrays->even_rows);
    return STATUS_OK;
}

static Status weigh(ArrayCall *arrays, double *weights) {
    const Comm comm = arrays->call.entry.comm;
    Binding *binding = &arrays->call.binding;
    KmmArguments *arguments = binding->arguments;
    if (comm_any(comm, !weights && arrays->own_rows.count > 0))
        return REFUSE("a rank passed training rows but no array for their weights");
    arguments->skips_diagnosis =
        !comm_any(comm, arrays->call.options.warning || binding->run.report);
    TRY(run_kmm(&binding->run, arguments, binding->result));
    TRY(rows_redistribute(comm, sizeof(double), arrays->even_rows,
                          binding->api->rows(binding->result).values, arrays->own_rows, weights));
    return command_write(&kmm_command, &binding->run, arguments, binding->result);
}

mmd_dist_status mmd_dist_kmm(MPI_Comm comm, const mmd_dist_options *options, int columns,
                             const double *train, int64_t train_rows, const double *test,
                             int64_t test_rows, double *weights) {
    SCOPED(array_call_end)
    ArrayCall arrays = {.train = table_of(train, train_rows, columns),
                        .test = table_of(test, test_rows, columns)};
    const Status status = begin(comm, "mmd_dist_kmm", options, &arrays);
    return (mmd_dist_status)(status == STATUS_OK ? weigh(&arrays, weights) : status);
}

static Status take_weights(ArrayCall *arrays, const double *weights, Arena *arena,
                           const double **own) {
    const Comm comm = arrays->call.entry.comm;
    bool is_valid = weights || arrays->own_rows.count == 0, has_weight = false;
    for (int64_t i = 0; is_valid && i < arrays->own_rows.count; i++) {
        is_valid = isfinite(weights[i]) && weights[i] >= 0;
        has_weight |= weights[i] > 0;
    }
    if (comm_any(comm, !is_valid) || !comm_any(comm, has_weight))
        return REFUSE("weights must be given on every rank, finite, not negative and not all 0");
    double *moved = ARENA_ARRAY(arena, double, arrays->even_rows.count);
    TRY(comm_agree(comm, arena_status(arena)));
    *own = moved;
    return rows_redistribute(comm, sizeof(double), arrays->own_rows, weights, arrays->even_rows,
                             moved);
}

static Status compare(ArrayCall *arrays, const double *weights, MmdEstimate *estimate) {
    const KmmArguments *given = arrays->call.binding.arguments;
    MmdArguments arguments = {
        .inputs = given->inputs, .sigma = given->sigma, .skips_diagnosis = true};
    SCOPED_ARENA(scratch);
    if (comm_any(arrays->call.entry.comm, weights != NULL))
        TRY(take_weights(arrays, weights, &scratch, &arguments.own_weights));
    SCOPED(mmd_result_release) MmdResult result = {0};
    TRY(run_mmd(&arrays->call.binding.run, &arguments, &result));
    *estimate = result.estimate;
    return STATUS_OK;
}

mmd_dist_status mmd_dist_mmd(MPI_Comm comm, const mmd_dist_options *options, int columns,
                             const double *train, int64_t train_rows, const double *test,
                             int64_t test_rows, const double *weights, double *biased,
                             double *unbiased) {
    SCOPED(array_call_end)
    ArrayCall arrays = {.train = table_of(train, train_rows, columns),
                        .test = table_of(test, test_rows, columns)};
    MmdEstimate estimate = {0};
    Status status = begin(comm, "mmd_dist_mmd", options, &arrays);
    if (status == STATUS_OK)
        status = compare(&arrays, weights, &estimate);
    if (status == STATUS_OK && biased)
        *biased = estimate.biased;
    if (status == STATUS_OK && unbiased)
        *unbiased = estimate.unbiased;
    return (mmd_dist_status)status;
}
