// The rows from which the kernel is first learned.
#include "kmm/learned/setup.h"

#include "stats/moments.h"
#include "stats/sample.h"

enum { MIN_SAMPLE_ROWS = 1024, MAX_SAMPLE_VALUES = 1 << 23, SMALL_PART = 3 };

// A table adds little once it has three times the rows of the other.
int kernel_sample_rows(const KmmPlan *plan, int64_t own, int64_t other) {
    const double fitting =
        clip(MAX_SAMPLE_VALUES / (double)plan->width, MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS);
    return (int)min_i64(own, (int64_t)fmin(fitting, fmax(3 * (double)other, MAX_HESSIAN_ROWS)));
}

double all_sampled_rows(const KmmPlan *plan) {
    return kernel_sample_rows(plan, plan->n_train, plan->n_test) +
           kernel_sample_rows(plan, plan->n_test, plan->n_train);
}

double learned_sample_bytes(const KmmPlan *plan) {
    return all_sampled_rows(plan) * (4.0 * plan->width + 16);
}

typedef struct {
    float *features, *codes;
    double *weights;
} SampleArrays;

static Status gather_table(Comm comm, const RowMatrix *table, RandomKey key, int64_t at, int count,
                           SampleArrays out) {
    const int64_t first = comm.rank == 0 ? at : 0;
    for (int i = 0; i < count && comm.rank == 0; i++)
        out.weights[first + i] = 1;
    const RowFetch arrays[] = {
        {.source = row_source_of(table), .out = out.features + first * table->width},
        {.source = row_codes_of(table), .out = out.codes + first * table->code_width},
        {.source = row_weights_of(table), .out = out.weights + first}};
    return collect_sample(comm, arrays, 2 + comm_any(comm, table->weights), key, count);
}

static RandomKey sample_key(const KmmPlan *plan) {
    return random_key(plan->seed, "learned kernel");
}

// What a sample of the table with its rows repeated would hold, but for the noise of taking only
// `count` of the counted rows.
static double counted_draws(const Task *task, int side, int count) {
    const RowMatrix *table = side ? task->test : task->train,
                    *other = side ? task->train : task->test;
    if (!table->counted_rows)
        return 0;
    const int units = kernel_sample_rows(task->plan, table->counted_rows, represented_rows(other));
    const double rows = weights_total(task->comm, table->rows, table->weights).effective_rows;
    return 1 / (sample_design_effect(table, units) / units +
                ((double)table->rows.total / count - 1) / rows);
}

Status gather_sample(const Task *task, Arena *arena, KernelSample *sample) {
    const KmmPlan *plan = task->plan;
    const int from_train = kernel_sample_rows(plan, plan->n_train, plan->n_test);
    const int from_test = kernel_sample_rows(plan, plan->n_test, plan->n_train),
              count = from_train + from_test;
    const int held = task->comm.rank == 0 ? count : 0;
    const SampleArrays arrays = {arena_alloc(arena, held, plan->width * sizeof(float)),
                                 arena_alloc(arena, held, task->train->code_width * sizeof(float)),
                                 ARENA_ARRAY(arena, double, held)};
    TRY(comm_agree(task->comm, arena_status(arena)));
    double draws[2];
    for (int side = 0; side < 2; side++)
        draws[side] = counted_draws(task, side, side ? from_test : from_train);
    *sample = (KernelSample){.rows = {.count = count,
                                      .features = arrays.features,
                                      .codes = arrays.codes,
                                      .weights = arrays.weights},
                             .train_count = from_train,
                             .design_effects = {sample_design_effect(task->train, from_train),
                                                sample_design_effect(task->test, from_test)},
                             .counted_draws = {draws[0], draws[1]},
                             .has_all_training_rows = from_train == plan->n_train,
                             .is_small_part = plan->n_train >= SMALL_PART * (int64_t)from_train &&
                                              plan->n_test >= SMALL_PART * (int64_t)from_test,
                             .encoder = plan->encoder};
    const RandomKey key = sample_key(plan);
    TRY(gather_table(task->comm, task->train, key, 0, from_train, arrays));
    return gather_table(task->comm, task->test, random_subkey(key, 1), from_train, from_test,
                        arrays);
}

Status sample_as_hessian_rows(const Task *task, const RowMatrix *matrix, Arena *arena,
                              RowMatrix *sample) {
    const KmmPlan *plan = task->plan;
    const int count = kernel_sample_rows(plan, plan->n_train, plan->n_test);
    *sample = (RowMatrix){.rows = {count, 0, count},
                          .width = matrix->width,
                          .values = arena_alloc(arena, count, matrix->width * sizeof(float))};
    TRY(comm_agree(task->comm, arena_status(arena)));
    return collect_sample(task->comm,
                          &(RowFetch){.source = row_source_of(matrix), .out = sample->values}, 1,
                          sample_key(plan), count);
}
