// The weights that --method weighted computes, which are those of `mmd_dist kmm`.
#include "commands/train/training.h"

#include "commands/kmm/weigh.h"
#include "judge/weight_verdict.h"
#include "kmm/methods.h"
#include "mmd/bandwidth.h"

#include <string.h>

static Status plan_weights(Job *job, const Training *training, Arena *arena, Weighing *weighing) {
    const Inputs *inputs = &training->inputs;
    // Pixels keep their one scale. Their own deviations would magnify rare marks near the edges.
    const Frame *frames = inputs->for_kernel ? inputs->for_kernel->frames : inputs->frames;
    KmmOptions options = kmm_default_options();
    options.kernel = training->arguments.kernel;
    options.seed = training->arguments.options.seed;
    TRY(weigh_plan(job, &options, &frames[0], &frames[1], arena, weighing));
    if (job->spool_file &&
        !weighting_method_find(weighing->plan.method, weighing->plan.kernel)->can_stream)
        return REFUSE("the tables are streamed from disk, which --kernel gaussian cannot weigh at "
                      "this size; leave out --kernel or --memory");
    return STATUS_OK;
}

static Status compute_weights(Job *job, Training *training, double *values) {
    SCOPED_ARENA(scratch);
    SCOPED(weights_release) Weights weights = {0};
    Weighing weighing = {0};
    const KmmPlan *plan = &weighing.plan;
    Diagnosis diagnosis;
    TRY(plan_weights(job, training, &scratch, &weighing));
    TRY(weigh(job, &weighing, &weights));
    TRY(weights_diagnose(job, plan, &weighing.pair, weights.values, &scratch, &diagnosis));
    warn_about_weights(job, plan, &weights.outcome, &diagnosis, false);
    memcpy(values, weights.values, training->inputs.train.rows.count * sizeof *values);
    return kmm_require_convergence(plan, &weights.outcome);
}

Status training_weigh(Run *run, Training *training) {
    Job *job = &run->job;
    const RowRange rows = training->inputs.train.rows;
    Arena *arena = &training->inputs.arena;
    double *weights = ARENA_ARRAY(arena, double, rows.count);
    TRY(comm_agree(job->comm, arena_status(arena)));
    const bool is_saved = checkpoint_will_restore(job->comm, &job->checkpoint, "train/weights");
    if (!is_saved)
        TRY(compute_weights(job, training, weights));
    inputs_release(&training->for_kernel);
    TRY(job_keep_rows(job, "train/weights", VALUE_DOUBLE, rows.total, 1, weights));
    return training_data_weigh(job->comm, arena, weights, &training->data);
}

Status training_forecast_weights(Run *run, const Training *training) {
    SCOPED_ARENA(scratch);
    Weighing kmm = {0};
    TRY(plan_weights(&run->job, training, &scratch, &kmm));
    TRY(weigh_forecast(run, &kmm, 1));
    const double rows = (double)(kmm.plan.n_train + kmm.plan.n_test);
    // The frames for the kernel are held already, in the shares of this job's ranks.
    const double tables = 4.0 * training->for_kernel.encoder.source_count * rows *
                          (1 / (double)run->planned_ranks - 1.0 / run->job.comm.size);
    run_forecast(run,
                 tables + fmax(run->forecast.work_bytes, bandwidth_bytes(rows, kmm.plan.width)),
                 NULL, 0);
    return STATUS_OK;
}
