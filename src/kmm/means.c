// Exact kernel means. Every rank sees the same panels of test rows in the same order, so a row's
// sum has the same bits wherever the row lives.
#include "kmm/means.h"

#include "comm/memory.h"

#include <string.h>

TestPanel test_panel_alloc(Arena *arena, const Task *task, int capacity) {
    return (TestPanel){.rows = ARENA_ARRAY(arena, int64_t, capacity),
                       .values = ARENA_ARRAY(arena, float, (int64_t)capacity * task->plan->width),
                       .weights = task->test->weights ? ARENA_ARRAY(arena, float, capacity) : NULL,
                       .wide_weights = ARENA_ARRAY(arena, double, capacity)};
}

Status test_panel_fill(const Task *task, MoveRows *move, int64_t first, int count,
                       const TestPanel *panel) {
    const Permutation order = shard_order(task->plan);
    permutation_list(&order, first, count, panel->rows);
    TRY(move(task->comm, row_source_of(task->test), panel->rows, count, panel->values));
    if (!panel->weights)
        return STATUS_OK;
    TRY(move(task->comm, row_weights_of(task->test), panel->rows, count, panel->wide_weights));
    for (int i = 0; i < count; i++)
        panel->weights[i] = (float)panel->wide_weights[i];
    return STATUS_OK;
}

Status exact_shard_means(const Task *task, Arena *arena, double *means) {
    const KmmPlan *plan = task->plan;
    const int max = (int)min_i64(panel_rows(plan->width), plan->n_test);
    SCOPED_ARENA(scratch);
    const Points own = own_points(task->train);
    const TestPanel panel = test_panel_alloc(&scratch, task, max);
    Kernel *kernel = kernel_create(&scratch, &plan->bandwidths, plan->width);
    double *sums = ARENA_ARRAY(&scratch, double, own.count);
    int64_t *next = ARENA_ARRAY(arena, int64_t, 1);
    TRY(comm_agree(task->comm, arenas_status(&scratch, arena)));
    TRY(job_keep_cursor(task->job, "means/next", plan->n_test, next));
    while (*next < plan->n_test) {
        const int64_t shard = range_owner(plan->n_test, *next, plan->shards);
        const RowRange rows = shard_at(plan, shard);
        const int count = (int)min_i64(max, rows.first + rows.count - *next);
        TRY(test_panel_fill(task, rows_gather, *next, count, &panel));
        memset(sums, 0, own.count * sizeof(double));
        kernel_sums(kernel, own, (Points){panel.values, count}, panel.weights, sums);
        const double weight = shard_weight(task, shard);
        for (int64_t i = 0; i < own.count && weight > 0; i++)
            means[i * plan->shards + shard] += sums[i] / weight;
        *next += count;
        TRY(job_step(task->job, (double)*next / (double)plan->n_test));
    }
    return STATUS_OK;
}

// In fixed point, so that it does not matter which rank holds a row.
Status weigh_shards(Task *task, Arena *arena) {
    if (!task->test->weights)
        return STATUS_OK;
    const KmmPlan *plan = task->plan;
    const RowRange own = task->test->rows;
    int64_t *steps = ARENA_ARRAY(arena, int64_t, plan->shards);
    double *weights = ARENA_ARRAY(arena, double, plan->shards);
    TRY(comm_agree(task->comm, arena_status(arena)));
    const Permutation order = shard_order(plan);
    const double step = exp2(ilogb((double)own.total) - 61);
    for (int64_t i = 0; i < own.count; i++) {
        const int64_t place = permutation_position_of(&order, own.first + i);
        steps[range_owner(own.total, place, plan->shards)] += llrint(task->test->weights[i] / step);
    }
    comm_reduce_all(task->comm, steps, plan->shards, MPI_INT64_T, MPI_SUM);
    for (int64_t shard = 0; shard < plan->shards; shard++)
        weights[shard] = (double)steps[shard] * step;
    task->shard_weights = weights;
    return STATUS_OK;
}

Status solve_through_means(Task task, FindMeans *find, SolveForMeans *solve, double *weights) {
    const KmmPlan *plan = task.plan;
    SCOPED_ARENA(scratch);
    TRY(weigh_shards(&task, &scratch));
    double *means = ARENA_ARRAY(&scratch, double, task.train->rows.count * plan->shards);
    TRY(comm_agree(task.comm, arena_status(&scratch)));
    SCOPED_STATE(state, task.job);
    job_phase(task.job, "kernel means");
    TRY(job_keep_rows(task.job, "means/values", VALUE_DOUBLE, plan->n_train, plan->shards, means));
    TRY(find(&task, &scratch, means));
    job_phase(task.job, "solve");
    TRY(solve(&task, means, weights));
    scale_into_band(task.comm, plan, task.train, weights);
    return STATUS_OK;
}

PhaseCost exact_means_work(CostTerms s) {
    const double panels = s.k * ceil(s.t / s.k / panel_rows(s.plan->width));
    return (PhaseCost){.pairs = s.n * s.t / s.P,
                       .bytes = s.t * s.b,
                       .messages = 3 * panels,
                       .other_seconds = s.t * SECONDS_PER_FETCH / 4};
}

double means_bytes(const KmmPlan *plan, Comm comm, double finding, double solving) {
    const double rows = (double)divide_up(plan->n_train, comm.size);
    return 8 * rows * (double)plan->shards + kernel_bytes(plan->width) +
           fmax(8 * rows + finding, solving);
}

double exact_means_bytes(const KmmPlan *plan, Comm comm) {
    const double panel =
        4.0 * plan->width * fmin(panel_rows(plan->width), (double)shard_at(plan, 0).count);
    return panel + gather_bytes(comm, panel);
}
