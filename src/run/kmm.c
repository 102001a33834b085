#include "run/kmm.h"

#include "judge/outliers.h"
#include "kmm/methods.h"
#include "mmd/bandwidth.h"
#include "mmd/sigma_option.h"
#include "run/streaming.h"
#include "run/study/study.h"
#include "table/weights_file.h"

KmmArguments kmm_default_arguments(void) {
    return (KmmArguments){
        .kmm = kmm_default_options(), .sigma.count = -1, .study.estimand = ESTIMAND_UNSET};
}

void kmm_result_release(KmmResult *result) {
    kmm_outcome_release(&result->outcome);
    inputs_release(&result->inputs);
}

static Status encode(Run *run, const KmmArguments *arguments, const InputArguments *named,
                     KmmPlan plan, KmmResult *result) {
    Job *job = &run->job;
    Inputs *inputs = &result->inputs;
    if (arguments->is_step)
        return inputs_encode(job, named, ENCODE_FOR_KERNEL, inputs);
    if (!weighting_method_find(plan.method, plan.kernel)->can_stream)
        return streaming_forgo(job, named, "use the default method and kernel", inputs);
    TRY(inputs_fit(job, named, ENCODE_FOR_KERNEL, inputs));
    plan.width = inputs->encoder.feature_count;
    TRY(streaming_choose(run, named, study_workload(run, arguments, &plan, result)));
    return inputs_apply(job, inputs);
}

static Status load(Run *run, const KmmArguments *arguments, const KmmOptions *options,
                   KmmResult *result) {
    Job *job = &run->job;
    Inputs *inputs = &result->inputs;
    const InputArguments named = study_inputs(&arguments->study, arguments->inputs, &inputs->arena);
    TRY(comm_agree(job->comm, arena_status(&inputs->arena)));
    TRY(inputs_open(job, &named, inputs));
    int64_t sizes[2];
    TRY(study_read(arguments, result, sizes));
    // Planned without the width, so that a mistake is refused before the tables are encoded.
    KmmPlan trial;
    TRY(kmm_plan(options, sizes[0], sizes[1], 0, &trial));
    if (arguments->model && !kmm_gives_model(&trial))
        return REFUSE("--save-model needs --method landmark, or the default method and kernel: "
                      "only those can weigh rows that they never saw");
    TRY(encode(run, arguments, &named, trial, result));
    TRY(study_split(job, result));
    job_phase(job, "bandwidth");
    return warn_about_squashed_columns(job, &inputs->encoder, &inputs->train_rows,
                                       &inputs->test_rows);
}

static Status plan(Job *job, const KmmOptions *options, KmmResult *result) {
    Inputs *inputs = &result->inputs;
    RowMatrix *train = &inputs->train_rows, *test = &inputs->test_rows;
    TRY(kmm_plan(options, train->rows.total, test->rows.total, train->width, &result->plan));
    result->plan.encoder = inputs->encoder.feature_count > 0 ? &inputs->encoder : NULL;
    result->centre = ARENA_ARRAY(&inputs->arena, float, train->width);
    TRY(comm_agree(job->comm, arena_status(&inputs->arena)));
    return bandwidth_settle(job, train, test, options->seed, &result->plan.bandwidths,
                            result->centre);
}

static Status settle(Run *run, const KmmArguments *arguments, const KmmResult *result) {
    const Inputs *inputs = run->inputs = &result->inputs;
    json_t *settings = kmm_plan_to_json(&result->plan);
    study_add_settings(&arguments->study, arguments->inputs, settings);
    return run_settle(run, settings,
                      run_fingerprints(run, &inputs->train_rows, &inputs->test_rows));
}

static Status forecast(Run *run, const KmmOptions *options, const KmmResult *result) {
    const KmmPlan *plan = &result->plan;
    const Inputs *inputs = &result->inputs;
    const Comm planned = {.size = (int)run->planned_ranks};
    Rates rates;
    Phase phases[KMM_FORECAST_PHASES];
    TRY(kmm_calibrate(run->job.comm, plan, &inputs->train_rows, &inputs->test_rows, &rates));
    kmm_forecast(plan, planned.size, &rates, phases);
    double bytes = kmm_bytes_needed(plan, planned);
    if (groups_are_both_weighted(&result->groups)) {
        KmmPlan reverse;
        Phase more[KMM_FORECAST_PHASES];
        TRY(study_reverse_plan(options, plan, &reverse));
        kmm_forecast(&reverse, planned.size, &rates, more);
        for (int i = 0; i < KMM_FORECAST_PHASES; i++)
            phases[i].seconds += more[i].seconds;
        bytes = fmax(bytes, kmm_bytes_needed(&reverse, planned));
    }
    const EncodedPair pair = inputs_pair(inputs, NULL, run->seed);
    const DiagnosisPlan judging = {.bandwidths = &plan->bandwidths,
                                   .is_quick = plan->kernel == KMM_LEARNED};
    const double weights = 8 * (double)divide_up(plan->n_train, planned.size);
    run_forecast(run, weights + fmax(bytes, diagnosis_bytes(planned, &pair, judging)), phases,
                 LENGTH_OF(phases));
    return STATUS_OK;
}

Status run_kmm(Run *run, const KmmArguments *arguments, KmmResult *result) {
    Job *job = &run->job;
    Inputs *inputs = &result->inputs;
    KmmOptions options = arguments->kmm;
    options.bandwidths = bandwidths_from(&arguments->sigma);
    options.has_sigma = arguments->sigma.count >= 0;
    options.seed = run->seed;
    TRY(streaming_check(run, &arguments->inputs));
    if (!arguments->is_step)
        TRY(study_check(&arguments->study, &arguments->inputs, &options, arguments->model,
                        run->checkpoint));
    if (arguments->study.margins)
        return study_margins(run, arguments, result);
    if (!inputs->train_rows.values)
        TRY(load(run, arguments, &options, result));
    TRY(plan(job, &options, result));
    if (!arguments->is_step)
        TRY(settle(run, arguments, result));
    if (run->dry_run)
        return forecast(run, &options, result);

    TRY(study_solve(job, arguments, &options, result));
    if (!arguments->skips_diagnosis)
        TRY(study_judge(run, arguments, result));
    run->explains_failure = !arguments->is_step && result->outcome.unconverged > 0;
    return kmm_require_convergence(&result->plan, &result->outcome);
}

// The model is committed last, so that it never outlives weights that failed to be written.
Status kmm_write(Run *run, const KmmArguments *arguments, KmmResult *result) {
    const Inputs *inputs = &result->inputs;
    job_phase(&run->job, "write");
    SCOPED(h5_writer_discard) H5Writer writer = {0};
    if (arguments->model)
        TRY(weight_model_write(run->job.comm, arguments->model, run->provenance,
                               &result->outcome.model, &inputs->encoder, result->centre, &writer));
    const TablePlan file = {.path = arguments->out,
                            .provenance = run->provenance,
                            .keep_formulas = arguments->inputs.keep_formulas};
    if (arguments->out)
        TRY(table_write_weights(&run->job, file, &inputs->train, inputs->train_id,
                                result->weights));
    result->out = arguments->out;
    return arguments->model ? h5_writer_commit(&writer) : STATUS_OK;
}
