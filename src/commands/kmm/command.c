#include "commands/kmm/kmm.h"

#include "commands/shared/streaming.h"
#include "table/weights_file.h"

static Status forecast(Run *run, KmmResult *result) {
    const Treatment *treatment = &result->treatment;
    int64_t rows[MAX_ARMS] = {0}, sizes[MAX_ARMS][2];
    for (int a = 0; a < treatment->count; a++)
        rows[a] = treatment->of[a].rows;
    const int count = treatment->column ? treatment_solves(treatment, rows, sizes) : 1;
    Weighing solves[MAX_ARMS] = {result->weighing};
    for (int s = 0; s < count && treatment->column; s++) {
        solves[s] = result->weighing;
        TRY(weigh_plan_sizes(&result->weighing, sizes[s], &solves[s].plan));
    }
    TRY(weigh_forecast(run, solves, count));
    study_forecast(run, &result->arguments.estimate, &result->inputs, &result->outcomes, count);
    return result->groups.count > 0 ? groups_forecast(run, result) : STATUS_OK;
}

static Status join_weights(Comm comm, KmmResult *result) {
    const int64_t rows = result->inputs.train.rows.count;
    result->both_weights = ARENA_ARRAY(&result->inputs.arena, double, 2 * rows);
    TRY(comm_agree(comm, arena_status(&result->inputs.arena)));
    for (int64_t i = 0; i < rows; i++) {
        result->both_weights[2 * i] = result->weights[i];
        result->both_weights[2 * i + 1] = result->groups.weights[i];
    }
    return STATUS_OK;
}

static Status run_study(Run *run, KmmResult *result) {
    Job *job = &run->job;
    InputArguments named;
    TRY(kmm_open(job, result, &named));
    TRY(kmm_load(run, &named, result));
    TRY(kmm_settle(run, result));
    if (run->dry_run)
        return forecast(run, result);
    if (!named.by)
        return kmm_study(job, result, run->skips_verdict ? NULL : &run->verdict);
    SCOPED_STATE(state, job);
    TRY(groups_study(job, result));
    TRY(kmm_study(job, result, &run->verdict));
    groups_judge(&result->groups, &run->verdict);
    return join_weights(job->comm, result);
}

static Status compute(Run *run, void *state) {
    KmmResult *result = state;
    KmmArguments *arguments = &result->arguments;
    run->inputs = &result->inputs;
    TRY(streaming_check(run, &arguments->inputs));
    TRY(kmm_resolve_options(run, arguments));
    if (arguments->margins)
        return kmm_run_margins(run, result);
    TRY(run_study(run, result));
    run->explains_failure = result->fitted.outcome.unconverged > 0;
    return kmm_require_convergence(&result->weighing.plan, &result->fitted.outcome);
}

static Status write_model(const Run *run, const KmmResult *result, OutputSet *files) {
    SCOPED(h5_writer_discard) H5Writer writer = {0};
    if (result->fitted.outcome.model.is_unmatched)
        job_note(&run->job, "the tables overlap badly, so the saved model gives odds for new rows, "
                            "and not these weights; judge its predictions with mmd --weights");
    TRY(weight_model_write(run->job.comm, result->arguments.model, run->provenance,
                           &result->fitted.outcome.model, &result->inputs.encoder,
                           result->weighing.pair.centre, &writer));
    return h5_writer_commit(&writer, files);
}

static RowResults rows(const void *state) {
    const KmmResult *result = state;
    return (RowResults){.table = &result->inputs.train,
                        .width = result->both_weights ? 2 : 1,
                        .values = result->both_weights ? result->both_weights : result->weights};
}

static Status write_files(Run *run, const void *state) {
    const KmmResult *result = state;
    const KmmArguments *arguments = &result->arguments;
    const Inputs *inputs = &result->inputs;
    job_phase(&run->job, "write");
    SCOPED(output_set_discard) OutputSet files = {0};
    if (arguments->model)
        TRY(write_model(run, result, &files));
    TablePlan file = run_output(run, arguments->out, &arguments->inputs);
    file.set = &files;
    if (arguments->out)
        TRY(table_write_weights(&run->job, file, &inputs->train, inputs->train_id,
                                (int)rows(result).width, rows(result).values));
    return output_set_commit(run->job.comm, &files);
}

static void release(void *state) {
    kmm_result_release(state);
}

const Command kmm_command = {
    .name = "kmm",
    .purpose = "Weigh the training rows so that they resemble the test rows",
    .usage = "--train FILE --test FILE [--out FILE] [OPTIONS]",
    .example =
        "mmd_dist kmm --train old.csv --test new.csv --target y --out weights.csv --jobs all",
    .groups = kmm_option_groups,
    .takes = TAKES_SEED | TAKES_CHECKPOINT | TAKES_DRY_RUN,
    .set_defaults = kmm_set_defaults,
    .size = sizeof(KmmResult),
    .compute = compute,
    .write = write_files,
    .to_json = kmm_to_json,
    .print = kmm_print,
    .page = kmm_page,
    .rows = rows,
    .release = release,
};
