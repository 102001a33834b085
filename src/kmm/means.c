// Exact kernel means. Every rank sees the same panels of test rows in the same order, so a row's
// sum has the same bits wherever the row lives.
#include "kmm/means.h"

#include "comm/panels.h"
#include "stats/fixed_sum.h"

#include <string.h>

TestPanel test_panel_alloc(Arena *arena, const Task *task, int capacity) {
    const RowMatrix *test = task->test;
    TestPanel panel = {.rows = ARENA_ARRAY(arena, int64_t, capacity),
                       .values = ARENA_ARRAY(arena, float, (int64_t)capacity * test->width),
                       .weights = test->weights ? ARENA_ARRAY(arena, float, capacity) : NULL};
    panel.arrays[0] = (RowFetch){.source = row_source_of(test), .out = panel.values};
    if (test->weights)
        panel.arrays[1] =
            (RowFetch){.source = row_weights_of(test), .out = ARENA_ARRAY(arena, double, capacity)};
    return panel;
}

static void narrow_weights(const TestPanel *panel, int count) {
    const double *wide = panel->arrays[1].out;
    for (int i = 0; i < count && panel->weights; i++)
        panel->weights[i] = (float)wide[i];
}

Status test_panel_fetch(const Task *task, int64_t first, int count, const TestPanel *panel) {
    const Permutation order = shard_order(task->plan);
    permutation_list(&order, first, count, panel->rows);
    TRY(rows_fetch_together(task->comm, panel->arrays, LENGTH_OF(panel->arrays), panel->rows,
                            count));
    narrow_weights(panel, count);
    return STATUS_OK;
}

typedef struct {
    const Task *task;
    TestPanel panel;
    PanelGather *gather;
    Kernel *kernel;
    int64_t piece_rows; // of this rank's, between which the next panel is moved along
    double *sums;
} Pass;

// Starts the panel that begins at this place in shard_order, and returns its rows.
static int send_panel(const Pass *pass, int64_t first) {
    const KmmPlan *plan = pass->task->plan;
    const RowRange shard = shard_at(plan, range_owner(plan->n_test, first, plan->shards));
    const int count = (int)min_i64(panel_rows(plan->width), shard.first + shard.count - first);
    const Permutation order = shard_order(plan);
    permutation_list(&order, first, count, pass->panel.rows);
    panel_gather_begin(pass->gather, pass->panel.arrays, LENGTH_OF(pass->panel.arrays),
                       pass->panel.rows, count);
    return count;
}

static void add_panel(const Pass *pass, int64_t shard, int count, double *means) {
    const RowMatrix *train = pass->task->train;
    const int64_t shards = pass->task->plan->shards;
    const double weight = shard_weight(pass->task, shard);
    narrow_weights(&pass->panel, count);
    for (int64_t first = 0; first < train->rows.count && weight > 0; first += pass->piece_rows) {
        const int64_t rows = min_i64(pass->piece_rows, train->rows.count - first);
        memset(pass->sums, 0, rows * sizeof(double));
        own_kernel_sums(pass->kernel, train, first, rows, (Points){pass->panel.values, count},
                        pass->panel.weights, pass->sums);
        for (int64_t i = 0; i < rows; i++)
            means[(first + i) * shards + shard] += pass->sums[i] / weight;
        panel_gather_advance(pass->gather);
    }
}

static void add_panels(const Pass *pass, int64_t panels, int64_t *next, double *means) {
    const KmmPlan *plan = pass->task->plan;
    for (int coming = send_panel(pass, *next); coming > 0;) {
        const int count = coming;
        const int64_t shard = range_owner(plan->n_test, *next, plan->shards);
        panel_gather_end(pass->gather, pass->panel.arrays, LENGTH_OF(pass->panel.arrays));
        *next += count;
        coming = --panels > 0 && *next < plan->n_test ? send_panel(pass, *next) : 0;
        add_panel(pass, shard, count, means);
    }
}

static double panel_count(const KmmPlan *plan) {
    return (double)(plan->shards * divide_up(shard_at(plan, 0).count, panel_rows(plan->width)));
}

static int64_t panels_a_step(const KmmPlan *plan, double ranks) {
    return panels_in_step(panel_count(plan),
                          (double)plan->n_train / ranks * panel_rows(plan->width), plan->width);
}

Status exact_shard_means(const Task *task, Arena *arena, double *means) {
    const KmmPlan *plan = task->plan;
    const int max = (int)min_i64(panel_rows(plan->width), shard_at(plan, 0).count);
    SCOPED_ARENA(scratch);
    Pass pass = {.task = task,
                 .panel = test_panel_alloc(&scratch, task, max),
                 .kernel = kernel_create(&scratch, &plan->bandwidths, plan->width),
                 .piece_rows = round_up(task->train->rows.count / 16 + 1, 1024)};
    pass.gather = panel_gather_create(
        task->comm, max, fetched_row_bytes(pass.panel.arrays, LENGTH_OF(pass.panel.arrays)),
        &scratch);
    pass.sums = ARENA_ARRAY(&scratch, double, pass.piece_rows);
    int64_t *next = ARENA_ARRAY(arena, int64_t, 1);
    TRY(comm_agree(task->comm, arenas_status(&scratch, arena)));
    TRY(job_keep_cursor(task->job, "means/next", plan->n_test, next));
    while (*next < plan->n_test) {
        add_panels(&pass, panels_a_step(plan, task->comm.size), next, means);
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
    const double scale = fixed_scale(1, (double)own.total);
    for (int64_t i = 0; i < own.count; i++) {
        const int64_t place = permutation_position_of(&order, own.first + i);
        steps[range_owner(own.total, place, plan->shards)] +=
            fixed_steps(task->test->weights[i], scale);
    }
    comm_reduce_all(task->comm, steps, plan->shards, MPI_INT64_T, MPI_SUM);
    for (int64_t shard = 0; shard < plan->shards; shard++)
        weights[shard] = (double)steps[shard] / scale;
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
    const double panels = panel_count(s.plan);
    return (PhaseCost){.pairs = s.n * s.t / s.P,
                       .bytes = s.t * s.b,
                       .messages = panels + panels / (double)panels_a_step(s.plan, s.P),
                       .exchanges = panels,
                       .other_seconds = s.t * SECONDS_PER_FETCH / 4};
}

double means_bytes(const KmmPlan *plan, Comm comm, double finding, double solving) {
    const double rows = (double)divide_up(plan->n_train, comm.size);
    return 8 * rows * (double)plan->shards + kernel_bytes(plan->width) +
           fmax(8 * rows + finding, solving);
}

double exact_means_bytes(const KmmPlan *plan) {
    return 2 * 4.0 * plan->width * fmin(panel_rows(plan->width), (double)shard_at(plan, 0).count);
}
