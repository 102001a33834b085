// Exact kernel means. Every rank sees the same panels of test rows in the same order, so a row's
// sum has the same bits wherever the row lives.
#include "kmm/means.h"

#include <string.h>

typedef struct {
    Kernel *kernel;
    int64_t *rows;
    float *values;
    double *sums;
} Panel;

static Status add_panel(const Task *task, const Panel *panel, int64_t shard, int64_t first,
                        int count, double *means) {
    const Permutation order = shard_order(task->plan);
    permutation_list(&order, first, count, panel->rows);
    TRY(rows_gather(task->comm, row_source_of(task->test), panel->rows, count, panel->values));
    const Points own = own_points(task->train);
    memset(panel->sums, 0, own.count * sizeof(double));
    kernel_sums(panel->kernel, own, (Points){panel->values, count}, NULL, panel->sums);
    const double shard_size = (double)shard_at(task->plan, shard).count;
    for (int64_t i = 0; i < own.count; i++)
        means[i * task->plan->shards + shard] += panel->sums[i] / shard_size;
    return STATUS_OK;
}

Status exact_shard_means(const Task *task, Arena *arena, double *means) {
    const KmmPlan *plan = task->plan;
    const int max = panel_rows(plan->width);
    SCOPED_ARENA(scratch);
    const Panel panel = {.kernel = kernel_create(&scratch, &plan->bandwidths, plan->width),
                         .rows = ARENA_ARRAY(&scratch, int64_t, max),
                         .values = ARENA_ARRAY(&scratch, float, (int64_t)max * plan->width),
                         .sums = ARENA_ARRAY(&scratch, double, task->train->rows.count)};
    int64_t *next = ARENA_ARRAY(arena, int64_t, 1);
    TRY(comm_agree(task->comm, arenas_status(&scratch, arena)));
    TRY(job_keep_cursor(task->job, "means/next", plan->n_test, next));
    while (*next < plan->n_test) {
        const int64_t shard = range_owner(plan->n_test, *next, plan->shards);
        const RowRange rows = shard_at(plan, shard);
        const int count = (int)min_i64(max, rows.first + rows.count - *next);
        TRY(add_panel(task, &panel, shard, *next, count, means));
        *next += count;
        TRY(job_step(task->job, (double)*next / (double)plan->n_test));
    }
    return STATUS_OK;
}

Status solve_through_means(const Task *task, FindMeans *find, SolveForMeans *solve,
                           double *weights) {
    const KmmPlan *plan = task->plan;
    SCOPED_ARENA(scratch);
    double *means = ARENA_ARRAY(&scratch, double, task->train->rows.count * plan->shards);
    TRY(comm_agree(task->comm, arena_status(&scratch)));
    SCOPED_STATE(state, task->job);
    job_phase(task->job, "kernel means");
    TRY(job_keep_rows(task->job, "means/values", VALUE_DOUBLE, plan->n_train, plan->shards, means));
    TRY(find(task, &scratch, means));
    job_phase(task->job, "solve");
    TRY(solve(task, means, weights));
    scale_into_band(task->comm, plan, task->train->rows, weights);
    return STATUS_OK;
}

PhaseCost exact_means_work(CostTerms s) {
    const double panels = s.k * ceil(s.t / s.k / panel_rows(s.plan->width));
    return (PhaseCost){.pairs = s.n * s.t / s.P,
                       .bytes = s.t * s.b,
                       .messages = 3 * panels,
                       .other_seconds = s.t * SECONDS_PER_FETCH / 4};
}

double means_bytes(const KmmPlan *plan, Comm comm) {
    const double panels = 3 * fmin(4096, (double)plan->n_test) * 4 * plan->width;
    return (double)divide_up(plan->n_train, comm.size) * 8 * (double)(plan->shards + 1) + panels;
}
