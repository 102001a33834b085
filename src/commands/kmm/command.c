#include "commands/kmm/kmm.h"

#include "commands/shared/streaming.h"
#include "table/weights_file.h"

static Status run_two_tables(Run *run, KmmResult *result) {
    Job *job = &run->job;
    Inputs *inputs = &result->inputs;
    InputArguments named;
    TRY(kmm_open(job, result, &named));
    TRY(kmm_load(run, &named, inputs->train.rows.total, inputs->test.rows.total, result));
    TRY(kmm_settle(run, result));
    if (run->dry_run)
        return weigh_forecast(run, &result->weighing, 1);
    TRY(weigh(job, &result->weighing, &result->fitted));
    result->weights = result->fitted.values;
    if (run->skips_verdict)
        return STATUS_OK;
    const EncodedPair *pair = &result->weighing.pair;
    const Arm arms[] = {{.rows = pair->train,
                         .frame = &pair->frames[0]->cells,
                         .cells = result->outcomes.cells,
                         .weights = result->weights},
                        {.rows = pair->test, .frame = &pair->frames[1]->cells, .target_share = 1}};
    TRY(kmm_estimate(run, arms, LENGTH_OF(arms), 0, result));
    TRY(weights_diagnose(job, &result->weighing.plan, &result->judged, result->weights,
                         &inputs->arena, &result->diagnosis));
    TRY(kmm_judge(run, result));
    kmm_judge_estimates(run, result);
    return STATUS_OK;
}

static Status compute(Run *run, void *state) {
    KmmResult *result = state;
    KmmArguments *arguments = &result->arguments;
    run->inputs = &result->inputs;
    TRY(streaming_check(run, &arguments->inputs));
    TRY(kmm_resolve_options(run, arguments));
    if (arguments->margins)
        return kmm_run_margins(run, result);
    TRY(arguments->treatment ? kmm_run_treatment(run, result) : run_two_tables(run, result));
    run->explains_failure = result->fitted.outcome.unconverged > 0;
    return kmm_require_convergence(&result->weighing.plan, &result->fitted.outcome);
}

static Status write_model(const Run *run, const KmmResult *result, OutputSet *files) {
    SCOPED(h5_writer_discard) H5Writer writer = {0};
    TRY(weight_model_write(run->job.comm, result->arguments.model, run->provenance,
                           &result->fitted.outcome.model, &result->inputs.encoder,
                           result->weighing.pair.centre, &writer));
    return h5_writer_commit(&writer, files);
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
                                result->weights));
    return output_set_commit(run->job.comm, &files);
}

static RowResults rows(const void *state) {
    const KmmResult *result = state;
    return (RowResults){.table = &result->inputs.train, .width = 1, .values = result->weights};
}

static void release(void *state) {
    KmmResult *result = state;
    weights_release(&result->fitted);
    inputs_release(&result->inputs);
}

const Command kmm_command = {
    .name = "kmm",
    .purpose = "Weigh the training rows so that they resemble the test rows",
    .usage = "--train FILE --test FILE [--out FILE] [OPTIONS]",
    .example = "mpirun -n 64 mmd_dist kmm --train train.h5 --test test.h5 --target y --out "
               "weights.h5",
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
