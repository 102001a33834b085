#include "cli/print/kmm.h"
#include "cli/command.h"
#include "cli/dry_run.h"
#include "cli/report.h"
#include "judge/column_shifts.h"
#include "judge/outliers.h"
#include "kmm/cost.h"
#include "kmm/option_table.h"
#include "kmm/weight_model.h"
#include "mmd/bandwidth.h"
#include "mmd/sigma_option.h"
#include "table/weights_file.h"

typedef struct {
    InputArguments inputs;
    KmmOptions kmm;
    NumberList sigma;
    const char *out, *model, *report;
} Arguments;

static const Option kernel_options[] = {SIGMA_OPTION(offsetof(Arguments, sigma), SIGMA_HELP), {0}};
static const Option output_options[] = {
    {"out", OPTION_OUTPUT, offsetof(Arguments, out), "FILE.h5|.csv",
     "A weight for each training row, in input order. Without it, only the summary is printed"},
    {"save-model", OPTION_OUTPUT, offsetof(Arguments, model), "FILE.h5",
     "With --method landmark: a model with which predict weighs new rows"},
    {0}};

static const OptionGroup groups[] = {{"Tables", pair_options, offsetof(Arguments, inputs)},
                                     {"Output", output_options},
                                     {"Output", report_options, offsetof(Arguments, report)},
                                     {"Output", writing_options, offsetof(Arguments, inputs)},
                                     {"Method", kmm_option_table, offsetof(Arguments, kmm)},
                                     {"Method", kernel_options},
                                     {"Columns", column_options, offsetof(Arguments, inputs)},
                                     {"Reading text", reading_options, offsetof(Arguments, inputs)},
                                     {0}};

static void set_defaults(void *arguments) {
    ((Arguments *)arguments)->kmm = kmm_default_options();
}

// What the steps of the command hand on to each other. The inputs' arena owns the arrays.
typedef struct {
    Inputs inputs;
    KmmPlan plan;
    KmmOutcome outcome;
    float *centre;
    double *weights;
} Work;

static void work_release(Work *work) {
    kmm_outcome_release(&work->outcome);
    inputs_release(&work->inputs);
}

static Status load_and_plan(Session *session, const Arguments *arguments, Work *work) {
    Job *job = &session->job;
    Inputs *inputs = &work->inputs;
    KmmOptions options = arguments->kmm;
    options.bandwidths = bandwidths_from(&arguments->sigma);
    options.seed = session->seed;
    TRY(inputs_open(job, &arguments->inputs, inputs));
    // Planned first without the width, so that a mistake is refused before the tables are encoded.
    TRY(kmm_plan(&options, inputs->train.rows.total, inputs->test.rows.total, 0, &work->plan));
    TRY(inputs_encode(job, &arguments->inputs, ENCODE_FOR_KERNEL, inputs));
    TRY(kmm_plan(&options, work->plan.n_train, work->plan.n_test, inputs->train_rows.width,
                 &work->plan));
    work->centre = ARENA_ARRAY(&inputs->arena, float, work->plan.width);
    work->weights = ARENA_ARRAY(&inputs->arena, double, inputs->train_rows.rows.count);
    TRY(comm_agree(job->comm, arena_status(&inputs->arena)));
    job_phase(job, "bandwidth");
    TRY(warn_about_squashed_columns(job, &inputs->encoder, &inputs->train_rows,
                                    &inputs->test_rows));
    return bandwidth_settle(job, &inputs->train_rows, &inputs->test_rows, options.seed,
                            &work->plan.bandwidths, work->centre);
}

static Status settle(Session *session, const Arguments *arguments, const Work *work) {
    json_t *settings = kmm_plan_to_json(&work->plan);
    inputs_add_settings(&arguments->inputs, settings);
    return session_settle(
        session, settings,
        session_fingerprints(session, &work->inputs.train_rows, &work->inputs.test_rows));
}

static Status estimate(Session *session, const Work *work) {
    const KmmPlan *plan = &work->plan;
    const Comm planned = {.size = (int)session->planned_ranks};
    Rates rates;
    Phase phases[KMM_FORECAST_PHASES];
    TRY(kmm_calibrate(session->job.comm, plan, &work->inputs.train_rows, &work->inputs.test_rows,
                      &rates));
    kmm_forecast(plan, planned.size, &rates, phases);
    const double table_bytes =
        4.0 * plan->width * (double)(plan->n_train + plan->n_test) / planned.size;
    return dry_run_report(session, table_bytes, kmm_bytes_needed(plan, planned), phases,
                          LENGTH_OF(phases));
}

// The model is committed last, so that it never outlives weights that failed to be written.
static Status write_outputs(Session *session, const Arguments *arguments, Work *work) {
    job_phase(&session->job, "write");
    SCOPED(h5_writer_discard) H5Writer writer = {0};
    if (arguments->model)
        TRY(weight_model_write(session->job.comm, arguments->model, session->provenance,
                               &work->outcome.model, &work->inputs.encoder, work->centre, &writer));
    const TablePlan file = {arguments->out, .provenance = session->provenance,
                            arguments->inputs.keep_formulas};
    if (arguments->out)
        TRY(table_write_weights(&session->job, file, &work->inputs.train, work->inputs.train_id,
                                work->weights));
    return arguments->model ? h5_writer_commit(&writer) : STATUS_OK;
}

static Status run(Session *session, void *parsed) {
    const Arguments *arguments = parsed;
    Job *job = &session->job;
    if (arguments->model && arguments->kmm.method != KMM_LANDMARK)
        return REFUSE(
            "--save-model needs --method landmark: only it can weigh rows that it never saw");
    SCOPED(work_release) Work work = {0};
    const Inputs *inputs = &work.inputs;
    TRY(load_and_plan(session, arguments, &work));
    TRY(settle(session, arguments, &work));
    json_object_set_new(session->summary, "inputs", inputs_describe(inputs));
    if (session->dry_run)
        return estimate(session, &work);
    TRY(kmm_solve(job, &work.plan, &inputs->train_rows, &inputs->test_rows, work.weights,
                  &work.outcome));

    Diagnosis diagnosis;
    TRY(kmm_diagnose(job, &work.plan, &work.outcome, &inputs->encoder, &inputs->train_rows,
                     &inputs->test_rows, work.weights, &diagnosis));
    TRY(comm_agree(job->comm,
                   kmm_summary_fill(&work.plan, &work.outcome, &diagnosis, session->summary)));
    TRY(column_shifts_add(job->comm, inputs, work.centre, work.weights, session->summary));
    session->summary_explains_failure = work.outcome.unconverged > 0;
    TRY(kmm_require_convergence(&work.plan, &work.outcome));
    json_object_set_new(session->summary, "out", json_text(arguments->out));
    TRY(write_outputs(session, arguments, &work));
    report_kmm(session, arguments->report, (ComparedTables){inputs, work.centre, work.weights});
    return STATUS_OK;
}

const Command kmm_command = {
    .name = "kmm",
    .purpose = "Weigh the training rows so that they resemble the test rows",
    .usage = "--train FILE --test FILE [--out FILE] [OPTIONS]",
    .example = "mpirun -n 64 mmd_dist kmm --train train.h5 --test test.h5 --method evfkmm --out "
               "weights.h5",
    .groups = groups,
    .takes = TAKES_SEED | TAKES_CHECKPOINT | TAKES_DRY_RUN,
    .arguments_size = sizeof(Arguments),
    .set_defaults = set_defaults,
    .run = run,
    .print = kmm_summary_print,
};
