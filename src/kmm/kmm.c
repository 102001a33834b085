#include "kmm/methods.h"

#include "base/text.h"
#include "comm/memory.h"
#include "judge/diagnostics.h"
#include "kmm/exact/blocks.h"
#include "kmm/exact/ipm.h"
#include "mmd/bandwidth.h"
#include "mmd/landmarks.h"

#include <math.h>

void kmm_outcome_release(KmmOutcome *outcome) {
    arena_release(&outcome->arena);
    *outcome = (KmmOutcome){0};
}

double kmm_bytes_needed(const KmmPlan *plan, Comm comm) {
    const double rows = (double)divide_up(plan->n_train, comm.size), r = (double)plan->landmarks;
    const double row_bytes = 4.0 * plan->width, shard_bytes = 8 * (double)plan->shards;
    const double panels = 3 * fmin(4096, (double)plan->n_test) * row_bytes;
    if (plan->method == KMM_LANDMARK)
        return 25 * rows + 24 * r * r + landmarks_bytes(r, plan->width);
    const double means = rows * (shard_bytes + 8) + panels + (comm.rank == 0 ? 12 * r * r : 0);
    if (stores_gram_matrices(plan)) {
        const double size = (double)plan->sample_size;
        return means + 24 * rows + qp_bytes(size) + 16 * size * (row_bytes + shard_bytes);
    }
    if (plan->solver == SOLVER_IPM)
        return means + 16 * rows + ipm_bytes_needed(comm, plan->n_train, plan->width);
    return means + 64 * rows + qp_bytes(BLOCK_ROWS) + 2 * BLOCK_ROWS * row_bytes;
}

static Status solve_with_means(const Task *task, double *weights) {
    const KmmPlan *plan = task->plan;
    SCOPED_ARENA(scratch);
    double *means = ARENA_ARRAY(&scratch, double, task->train->rows.count * plan->shards);
    TRY(comm_agree(task->comm, arena_status(&scratch)));
    SCOPED_STATE(state, task->job);
    job_phase(task->job, "kernel means");
    TRY(job_keep_rows(task->job, "means/values", VALUE_DOUBLE, plan->n_train, plan->shards, means));
    TRY(plan->compress ? compressed_shard_means(task, &scratch, means)
                       : exact_shard_means(task, &scratch, means));
    job_phase(task->job, "solve");
    TRY(stores_gram_matrices(plan) ? solve_samples(task, means, weights)
                                   : solve_whole_table(task, means, weights));
    scale_into_band(task->comm, plan, task->train->rows, weights);
    return STATUS_OK;
}

Status kmm_solve(Job *job, const KmmPlan *plan, const RowMatrix *train, const RowMatrix *test,
                 double *weights, KmmOutcome *outcome) {
    char what[64];
    snprintf(what, sizeof what, plan->solver == SOLVER_IPM ? "--solver ipm" : "--method %s",
             kmm_method_name(plan->method).text);
    TRY(memory_check(job->comm, kmm_bytes_needed(plan, job->comm), what));
    *outcome = (KmmOutcome){.busy_ranks = job->comm.size};
    const Task task = {job, job->comm, plan, train, test, outcome};
    return plan->method == KMM_LANDMARK ? solve_with_landmarks(&task, weights)
                                        : solve_with_means(&task, weights);
}

Status kmm_require_convergence(const KmmPlan *plan, const KmmOutcome *outcome) {
    if (outcome->unconverged == 0)
        return STATUS_OK;
    return FAIL("no convergence: %s of %s solves stopped short, with a residual of up to %.2g "
                "against --tol %.2g; raise --tol, --ridge or --max-steps",
                text_count(outcome->unconverged).text, text_count(outcome->solves).text,
                outcome->residual,
                kmm_limits(plan, plan->sample_size).tolerance / (double)plan->sample_size);
}

Status kmm_weights(Job *job, const KmmOptions *options, const Encoder *encoder, RowMatrix *train,
                   RowMatrix *test, double *weights) {
    KmmPlan plan;
    TRY(kmm_plan(options, train->rows.total, test->rows.total, train->width, &plan));
    TRY(bandwidth_settle(job, train, test, plan.seed, &plan.bandwidths, NULL));
    SCOPED(kmm_outcome_release) KmmOutcome outcome = {0};
    TRY(kmm_solve(job, &plan, train, test, weights, &outcome));
    TRY(kmm_require_convergence(&plan, &outcome));
    Diagnosis diagnosis;
    return encoder ? kmm_diagnose(job, &plan, &outcome, encoder, train, test, weights, &diagnosis)
                   : STATUS_OK;
}
