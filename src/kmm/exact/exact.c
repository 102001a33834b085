// exact and ens: all ranks solve the whole training table against each shard in turn.
#include "comm/memory.h"
#include "kmm/exact/blocks.h"
#include "kmm/exact/ipm.h"
#include "kmm/sampled/sampled.h"

static const double DEFAULT_IPM_TOLERANCE = 1e-8;

// A small table is its own single sample.
static bool stores_gram_matrix(const KmmPlan *plan) {
    return plan->solver != SOLVER_IPM && plan->n_train <= LARGEST_STORED_WHOLE_TABLE;
}

static Status solve_whole_table(const Task *task, const double *means, double *weights) {
    const KmmPlan *plan = task->plan;
    const RowRange own = task->train->rows;
    SCOPED_ARENA(scratch);
    double *kappa = ARENA_ARRAY(&scratch, double, own.count);
    double *beta = ARENA_ARRAY(&scratch, double, own.count);
    TRY(comm_agree(task->comm, arena_status(&scratch)));
    for (int64_t i = 0; i < own.count; i++) {
        beta[i] = fmin(1, plan->bound) * row_weight(task->train, i);
        weights[i] = 0;
    }

    SCOPED_STATE(state, task->job);
    int64_t shard = 0;
    SolveTally tally = {0};
    BlockSolver *blocks = NULL;
    SCOPED(ipm_release) IpmSolver ipm = {0};
    TRY(job_keep_cursor(task->job, "whole/shard", plan->shards - 1, &shard));
    TRY(JOB_KEEP_STRUCT(task->job, "whole/tally", VALUE_DOUBLE, &tally));
    TRY(job_keep_rows(task->job, "whole/weights", VALUE_DOUBLE, own.total, 1, weights));
    if (plan->solver == SOLVER_IPM)
        TRY(ipm_create(task->job, task->train, &plan->bandwidths, &ipm));
    else
        TRY(block_solver_create(task, &scratch, beta, &blocks));
    for (const double span = 1 / (double)plan->shards; shard < plan->shards; shard++) {
        for (int64_t i = 0; i < own.count; i++)
            kappa[i] = (double)own.total * means[i * plan->shards + shard];
        QpOutcome outcome = {0};
        QpProblem problem = kmm_problem(plan, (int)own.total, kappa);
        problem.base = task->train->weights;
        const double from = (double)shard * span;
        TRY(blocks ? block_solver_run(blocks, kappa, from, span, &outcome)
                   : ipm_solve(task->job, &ipm, &problem, from, span, beta, &outcome));
        tally_add(&tally, outcome, own.total);
        const double share = shard_weight(task, shard) / (double)plan->n_test;
        for (int64_t i = 0; i < own.count; i++)
            weights[i] += share * beta[i];
    }
    tally_report(&tally, task->outcome);
    return STATUS_OK;
}

static Status plan_whole_table(const KmmOptions *options, KmmPlan *plan) {
    if (plan->method == KMM_ENS)
        plan->shards = plan_shards(options, plan);
    if (plan->solver == SOLVER_IPM && isnan(plan->tolerance))
        plan->tolerance = DEFAULT_IPM_TOLERANCE;
    return kmm_check_bound(plan, plan->n_train);
}

static double solving_bytes(const KmmPlan *plan, Comm comm) {
    const double rows = (double)divide_up(plan->n_train, comm.size);
    if (plan->solver == SOLVER_IPM)
        return 16 * rows + ipm_bytes_needed(comm, plan->n_train, plan->width);
    if (stores_gram_matrix(plan))
        return samples_bytes(plan, comm);
    const double block = 4.0 * plan->width * fmax(BLOCK_ROWS, panel_rows(plan->width));
    return 64 * rows + qp_bytes(BLOCK_ROWS) + block + gather_bytes(comm, block);
}

static double bytes(const KmmPlan *plan, Comm comm) {
    return means_bytes(plan, comm, exact_means_bytes(plan), solving_bytes(plan, comm));
}

// ScaLAPACK's own messages are not counted here, and the Gram matrix is not built by the tiles.
static PhaseCost interior_point_work(CostTerms s) {
    const double typical_steps = 15, steps = s.k * typical_steps;
    const double flops = steps * (pow(s.n, 3) / 3 + 400 * s.n * s.n);
    return (PhaseCost){.bytes = steps * 8 * s.n * s.n / sqrt(s.P),
                       .messages = steps * s.n / 8,
                       .other_seconds = flops / s.P * s.rates->dense_flop};
}

static void forecast(CostTerms s, PhaseCost *means, PhaseCost *solve) {
    *means = exact_means_work(s);
    *solve = s.plan->solver == SOLVER_IPM ? interior_point_work(s)
             : stores_gram_matrix(s.plan) ? samples_work(s)
                                          : block_solver_work(s);
}

static Status solve(const Task *task, double *weights) {
    SolveForMeans *solver = stores_gram_matrix(task->plan) ? solve_samples : solve_whole_table;
    const KmmPlan plan = plan_for_counted_rows(task);
    Task counted = *task;
    counted.plan = &plan;
    return solve_through_means(counted, exact_shard_means, solver, weights);
}

#define WHOLE_TABLE(method, options)                                                               \
    {                                                                                              \
        .name = (method), .accepts = ACCEPTS_IPM | (options), .plan = plan_whole_table,            \
        .bytes = bytes, .forecast = forecast, .solve = solve                                       \
    }

const WeightingMethod exact_method = WHOLE_TABLE(KMM_EXACT, 0);
const WeightingMethod ens_method = WHOLE_TABLE(KMM_ENS, ACCEPTS_SHARDS);
