// exact and ens: all ranks solve the whole training table against each shard in turn.
#include "kmm/exact/blocks.h"

#include "kmm/exact/ipm.h"

#include <math.h>

Status solve_whole_table(const Task *task, const double *means, double *weights) {
    const KmmPlan *plan = task->plan;
    const RowRange own = task->train->rows;
    SCOPED_ARENA(scratch);
    double *kappa = ARENA_ARRAY(&scratch, double, own.count);
    double *beta = ARENA_ARRAY(&scratch, double, own.count);
    TRY(comm_agree(task->comm, arena_status(&scratch)));
    for (int64_t i = 0; i < own.count; i++) {
        beta[i] = fmin(1, plan->bound);
        weights[i] = 0;
    }

    SCOPED_STATE(state, task->job);
    int64_t shard = 0;
    Tally tally = {0};
    BlockSolver *blocks = NULL;
    SCOPED(ipm_release) IpmSolver ipm = {0};
    TRY(job_keep_count(task->job, "whole/shard", &shard));
    TRY(tally_keep(task->job, "whole/tally", &tally));
    TRY(job_keep_rows(task->job, "whole/weights", VALUE_DOUBLE, own.total, 1, weights));
    if (plan->solver == SOLVER_IPM)
        TRY(ipm_create(task->job, task->train, &plan->bandwidths, &ipm));
    else
        TRY(block_solver_create(task, &scratch, beta, &blocks));
    for (const double span = 1 / (double)plan->shards; shard < plan->shards; shard++) {
        for (int64_t i = 0; i < own.count; i++)
            kappa[i] = (double)own.total * means[i * plan->shards + shard];
        QpOutcome outcome = {0};
        const QpProblem problem = kmm_problem(plan, (int)own.total, kappa);
        const double from = (double)shard * span;
        TRY(blocks ? block_solver_run(blocks, kappa, from, span, &outcome)
                   : ipm_solve(task->job, &ipm, &problem, from, span, beta, &outcome));
        tally_add(&tally, outcome, own.total);
        const double share = (double)shard_at(plan, shard).count / (double)plan->n_test;
        for (int64_t i = 0; i < own.count; i++)
            weights[i] += share * beta[i];
    }
    tally_report(&tally, task->outcome);
    return STATUS_OK;
}
