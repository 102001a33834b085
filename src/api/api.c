// The public calls: from the caller's arrays to the library's layout, and back.
#include "api/options.h"

#include "comm/rows.h"
#include "run/mmd.h"

const char *mmd_dist_error_message(void) {
    return error_message();
}

const char *mmd_dist_version(void) {
    return MMD_DIST_VERSION;
}

typedef struct {
    const double *values;
    int64_t rows;
} Array;

typedef struct {
    mmd_dist_options options;
    Run run;
    Table train, test;
    const Table *open_tables[3];
    RowRange callers_rows; // of the training table
} Call;

static void call_end(Call *call) {
    table_close(&call->train);
    table_close(&call->test);
    run_release(&call->run);
    if (call->run.job.comm.size > 0)
        MPI_Comm_free(&call->run.job.comm.mpi);
}

static bool on_progress(void *context, const char *phase, double fraction) {
    const mmd_dist_options *options = context;
    return options->progress && options->progress(options->context, phase, fraction) != 0;
}

static void on_warning(void *context, const char *message) {
    const mmd_dist_options *options = context;
    if (options->warning)
        options->warning(options->context, message);
}

static Status check_arrays(Comm comm, int columns, Array train, Array test) {
    if (comm_max(comm, columns) != comm_min(comm, columns) || columns < 1)
        return REFUSE("the number of columns must be at least 1, and the same on every rank");
    if (train.rows < 0 || test.rows < 0)
        return REFUSE("rank %d passed a negative number of rows", comm.rank);
    if ((train.rows > 0 && !train.values) || (test.rows > 0 && !test.values))
        return REFUSE("rank %d passed rows but no array", comm.rank);
    return isa_check_environment();
}

// A communicator of our own keeps our messages apart from the caller's.
static Status call_begin(MPI_Comm callers, const mmd_dist_options *options, int columns,
                         Array train, Array test, Call *call) {
    int is_running = 0, has_ended = 0;
    MPI_Initialized(&is_running);
    MPI_Finalized(&has_ended);
    if (!is_running || has_ended || callers == MPI_COMM_NULL)
        return REFUSE("MPI must be initialised, and the communicator not MPI_COMM_NULL");
    MPI_Comm own;
    MPI_Comm_dup(callers, &own);
    const Comm comm = comm_wrap(own);
    call->options = api_options_in_force(options);
    call->run = run_create(comm);
    call->run.seed = call->options.seed;
    TRY(run_begin(&call->run, (Listener){on_progress, on_warning, &call->options}, NULL));
    TRY(comm_agree(comm, check_arrays(comm, columns, train, test)));
    call->callers_rows =
        (RowRange){comm_sum_i64(comm, train.rows), comm_sum_below(comm, train.rows), train.rows};
    if (call->callers_rows.total == 0 || comm_sum_i64(comm, test.rows) == 0)
        return REFUSE("the %s table has no rows",
                      call->callers_rows.total == 0 ? "training" : "test");

    TRY(table_from_array(comm, "train", train.values, train.rows, columns, &call->train));
    TRY(table_from_array(comm, "test", test.values, test.rows, columns, &call->test));
    InputArguments *inputs = &call->options.arguments.inputs;
    call->open_tables[0] = &call->train;
    call->open_tables[1] = &call->test;
    inputs->open_tables = call->open_tables;
    inputs->train = call->train.path;
    inputs->test = call->test.path;
    return STATUS_OK;
}

static Status weigh(Call *call, double *weights) {
    const Comm comm = call->run.job.comm;
    if (comm_any(comm, !weights && call->callers_rows.count > 0))
        return REFUSE("a rank passed training rows but no array for their weights");
    call->options.arguments.skips_diagnosis = !comm_any(comm, call->options.warning != NULL);
    SCOPED(kmm_result_release) KmmResult result = {0};
    TRY(run_kmm(&call->run, &call->options.arguments, &result));
    return rows_redistribute(comm, sizeof(double), call->train.rows, result.weights,
                             call->callers_rows, weights);
}

mmd_dist_status mmd_dist_kmm(MPI_Comm comm, const mmd_dist_options *options, int columns,
                             const double *train, int64_t train_rows, const double *test,
                             int64_t test_rows, double *weights) {
    SCOPED(call_end) Call call = {0};
    const Status status = call_begin(comm, options, columns, (Array){train, train_rows},
                                     (Array){test, test_rows}, &call);
    return (mmd_dist_status)(status == STATUS_OK ? weigh(&call, weights) : status);
}

static Status take_weights(Call *call, const double *weights, Arena *arena, const double **own) {
    const Comm comm = call->run.job.comm;
    bool is_valid = weights || call->callers_rows.count == 0, has_weight = false;
    for (int64_t i = 0; is_valid && i < call->callers_rows.count; i++) {
        is_valid = isfinite(weights[i]) && weights[i] >= 0;
        has_weight |= weights[i] > 0;
    }
    if (comm_any(comm, !is_valid) || !comm_any(comm, has_weight))
        return REFUSE("weights must be given on every rank, finite, not negative and not all 0");
    double *moved = ARENA_ARRAY(arena, double, call->train.rows.count);
    TRY(comm_agree(comm, arena_status(arena)));
    *own = moved;
    return rows_redistribute(comm, sizeof(double), call->callers_rows, weights, call->train.rows,
                             moved);
}

static Status compare(Call *call, const double *weights, MmdEstimate *estimate) {
    const KmmArguments *given = &call->options.arguments;
    MmdArguments arguments = {
        .inputs = given->inputs, .sigma = given->sigma, .skips_diagnosis = true};
    SCOPED_ARENA(scratch);
    if (comm_any(call->run.job.comm, weights != NULL))
        TRY(take_weights(call, weights, &scratch, &arguments.own_weights));
    SCOPED(mmd_result_release) MmdResult result = {0};
    TRY(run_mmd(&call->run, &arguments, &result));
    *estimate = result.estimate;
    return STATUS_OK;
}

mmd_dist_status mmd_dist_mmd(MPI_Comm comm, const mmd_dist_options *options, int columns,
                             const double *train, int64_t train_rows, const double *test,
                             int64_t test_rows, const double *weights, double *biased,
                             double *unbiased) {
    SCOPED(call_end) Call call = {0};
    MmdEstimate estimate = {0};
    Status status = call_begin(comm, options, columns, (Array){train, train_rows},
                               (Array){test, test_rows}, &call);
    if (status == STATUS_OK)
        status = compare(&call, weights, &estimate);
    if (status == STATUS_OK && biased)
        *biased = estimate.biased;
    if (status == STATUS_OK && unbiased)
        *unbiased = estimate.unbiased;
    return (mmd_dist_status)status;
}
