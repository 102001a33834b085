#include "run/study/study.h"

#include "comm/matrix.h"
#include "estimate/regressors.h"
#include "judge/study_verdict.h"
#include "judge/weight_verdict.h"
#include "kmm/learned/model.h"
#include "kmm/raking/raking.h"
#include "run/study/margins.h"
#include "stats/moments.h"

Status study_read(const KmmArguments *arguments, KmmResult *result, int64_t sizes[2]) {
    const StudyArguments *study = &arguments->study;
    const NameList categorical = arguments->inputs.categorical;
    Inputs *inputs = &result->inputs;
    if (study->treatment)
        TRY(groups_read(&inputs->train, study, &inputs->arena, &result->groups));
    if (study->outcomes.count > 0)
        TRY(outcomes_read(&inputs->train, (Names){study->outcomes.count, study->outcomes.names},
                          (Names){categorical.count, categorical.names}, &inputs->arena,
                          &result->outcomes));
    const Group *groups = result->groups.of;
    const int first = groups_first_weighted(&result->groups);
    sizes[0] = study->treatment ? groups[first].in_table.total : inputs->train.rows.total;
    sizes[1] = study->treatment ? groups[!first].in_table.total : inputs->test.rows.total;
    return STATUS_OK;
}

Workload study_workload(const Run *run, const KmmArguments *arguments, const KmmPlan *plan,
                        const KmmResult *result) {
    const Inputs *inputs = &result->inputs;
    const Comm planned = {.size = (int)run->planned_ranks};
    const bool matches_means = arguments->study.balance == BALANCE_MEANS;
    const double n = (double)divide_up(inputs->train.rows.total, planned.size),
                 t = (double)divide_up(inputs->test.rows.total, planned.size);
    Workload workload = {.shapes = {encoder_shape(&inputs->encoder, &inputs->train),
                                    encoder_shape(&inputs->encoder, &inputs->test)},
                         // The weights, and a mark on the rows that the diagnosis samples.
                         .row_bytes = 8 * n + fmax(matches_means ? 8 * n : n, t),
                         .uses_blas = true};
    RowMatrix sides[] = {workload.shapes[0], workload.shapes[0]};
    sides[0].rows.total = plan->n_train, sides[1].rows.total = plan->n_test;
    const EncodedPair pair = {.encoder = &inputs->encoder, .train = &sides[0], .test = &sides[1]};
    const DiagnosisPlan judging = {.bandwidths = &plan->bandwidths, .is_quick = true};
    workload.work_bytes =
        fmax(fmax(kmm_bytes_needed(plan, planned), diagnosis_bytes(planned, &pair, judging)),
             fmax(result->outcomes.count > 0 ? estimates_bytes(pair.train) : 0,
                  matches_means ? raking_bytes(0, plan->width) : 0));
    if (result->groups.column) {
        // The groups have copies of all that a row has, and their weights are merged through more.
        workload.row_bytes +=
            8 * n * (2 + (inputs->weights[0].values != NULL) + result->outcomes.column_count);
        workload.spooled_bytes = 2 * matrix_bytes(&sides[0], false);
        workload.work_bytes += 4 * matrix_bytes(&sides[0], true);
    }
    return workload;
}

Status study_split(const Job *job, KmmResult *result) {
    Inputs *inputs = &result->inputs;
    Groups *groups = &result->groups;
    const int first = groups_first_weighted(groups);
    inputs->may_hold_label &= result->outcomes.count == 0;
    if (!groups->column)
        return STATUS_OK;
    inputs->has_groups = true;
    groups->of[first].rows = &inputs->train_rows;
    groups->of[!first].rows = &inputs->test_rows;
    return groups_split(job, inputs->train_rows, result->outcomes.cells,
                        result->outcomes.column_count, &inputs->arena, groups);
}

static EncodedPair reversed(EncodedPair pair) {
    const RowMatrix *train = pair.train;
    pair.train = pair.test;
    pair.test = train;
    return pair;
}

Status study_reverse_plan(const KmmOptions *options, const KmmPlan *plan, KmmPlan *reverse) {
    TRY(kmm_plan(options, plan->n_test, plan->n_train, plan->width, reverse));
    reverse->bandwidths = plan->bandwidths;
    reverse->encoder = plan->encoder;
    return STATUS_OK;
}

// Weighs the treated rows to resemble the controls. A checkpoint keeps the result while the second
// solve runs; `counts` has its solves and steps.
static Status solve_reverse(Job *job, const KmmPlan *plan, const EncodedPair *pair, double *weights,
                            int64_t counts[2]) {
    TRY(job_keep(job, "treated/counts", VALUE_INT64, 2, counts));
    TRY(job_keep_rows(job, "treated/weights", VALUE_DOUBLE, plan->n_train, 1, weights));
    if (counts[0] > 0)
        return STATUS_OK;
    SCOPED(kmm_outcome_release) KmmOutcome outcome = {0};
    TRY(kmm_solve(job, plan, pair->train, pair->test, weights, &outcome));
    counts[0] = outcome.solves;
    counts[1] = outcome.steps;
    return kmm_require_convergence(plan, &outcome);
}

static Status solve_both_groups(Job *job, const KmmOptions *options, bool matches_means,
                                KmmResult *result) {
    Arena *arena = &result->inputs.arena;
    const EncodedPair pair = inputs_pair(&result->inputs, result->centre, options->seed);
    const EncodedPair back = reversed(pair);
    double *weights = result->groups.of[TREATED].weights =
        ARENA_ARRAY(arena, double, back.train->rows.count);
    TRY(comm_agree(job->comm, arena_status(arena)));
    KmmPlan plan;
    TRY(study_reverse_plan(options, &result->plan, &plan));
    SCOPED_STATE(kept, job);
    int64_t counts[2] = {0};
    TRY(solve_reverse(job, &plan, &back, weights, counts));
    TRY(kmm_solve(job, &result->plan, pair.train, pair.test, result->fitted, &result->outcome));
    result->outcome.solves += counts[0];
    result->outcome.steps += counts[1];
    return matches_means ? exact_means_match(job, &plan, &back, weights, arena, &result->means)
                         : STATUS_OK;
}

Status study_solve(Job *job, const KmmArguments *arguments, const KmmOptions *options,
                   KmmResult *result) {
    Inputs *inputs = &result->inputs;
    Groups *groups = &result->groups;
    const bool matches_means = arguments->study.balance == BALANCE_MEANS;
    const EncodedPair pair = inputs_pair(inputs, result->centre, options->seed);
    result->weights = result->fitted = ARENA_ARRAY(&inputs->arena, double, pair.train->rows.count);
    if (groups->column)
        result->weights = ARENA_ARRAY(&inputs->arena, double, inputs->train.rows.count);
    TRY(comm_agree(job->comm, arena_status(&inputs->arena)));
    TRY(groups_are_both_weighted(&result->groups)
            ? solve_both_groups(job, options, matches_means, result)
            : kmm_solve(job, &result->plan, pair.train, pair.test, result->fitted,
                        &result->outcome));
    if (matches_means)
        TRY(exact_means_match(job, &result->plan, &pair, result->fitted, &inputs->arena,
                              &result->means));
    if (!groups->column)
        return STATUS_OK;
    groups->of[groups_first_weighted(groups)].weights = result->fitted;
    if (groups_are_both_weighted(&result->groups))
        groups_aim_at_all_rows(groups);
    return groups_merge_weights(job->comm, groups, result->weights);
}

static Status estimate(Run *run, KmmResult *result) {
    Inputs *inputs = &result->inputs;
    const Groups *groups = &result->groups;
    const WeightModel *model = &result->outcome.model;
    SCOPED_ARENA(scratch);
    LearnedKernel kernel;
    if (model->type == &learned_model_type)
        kernel = ((const LearnedModel *)model->parameters)->kernel;
    else
        TRY(regressors_gaussian_kernel(run->job.comm, &inputs->train_rows, &inputs->test_rows,
                                       &result->plan.bandwidths, run->seed, &scratch, &kernel));
    Study study = {.outcomes = &result->outcomes,
                   .arm_count = 2,
                   .arms = {{.rows = &inputs->train_rows,
                             .cells = result->outcomes.cells,
                             .weights = result->fitted,
                             .sign = 1},
                            {.rows = &inputs->test_rows, .target_share = 1}},
                   .kernel = &kernel,
                   .seed = run->seed};
    for (int g = CONTROL; groups->column && g <= TREATED; g++) {
        const Group *group = &groups->of[g];
        study.arms[g] =
            (Arm){.rows = group->rows,
                  .cells = group->cells,
                  .weights = group->weights,
                  .sign = g == TREATED ? 1 : -1,
                  .target_share =
                      groups_are_both_weighted(&result->groups) ? group->share : !group->weights};
    }
    return estimates_compute(&run->job, &study, &inputs->arena, &result->estimates);
}

EncodedPair study_pair(const KmmResult *result, uint64_t seed, RowMatrix *test) {
    EncodedPair pair = inputs_pair(&result->inputs, result->centre, seed);
    *test = *pair.test;
    if (groups_are_both_weighted(&result->groups))
        test->weights = result->groups.of[TREATED].weights;
    pair.test = test;
    return pair;
}

// `reverse` is filled under ate.
static Status diagnose(Run *run, KmmResult *result, Diagnosis *reverse) {
    Inputs *inputs = &result->inputs;
    Diagnosis *diagnosis = &result->diagnosis;
    const Groups *groups = &result->groups;
    const KmmPlan *plan = &result->plan;
    DiagnosisPlan wanted = {.weights = result->fitted,
                            .bound = plan->bound,
                            .bandwidths = &plan->bandwidths,
                            .is_quick = plan->kernel == KMM_LEARNED};
    RowMatrix test;
    const EncodedPair pair = study_pair(result, run->seed, &test);
    job_phase(&run->job, "diagnostics");
    TRY(diagnosis_measure(run->job.comm, &pair, wanted, &inputs->arena, diagnosis));
    if (groups->column) {
        const bool is_reversed = groups_first_weighted(groups) == TREATED;
        diagnosis->columns.train_name = is_reversed ? "treated" : "control";
        diagnosis->columns.test_name = is_reversed ? "control" : "treated";
    }
    if (!groups_are_both_weighted(&result->groups))
        return STATUS_OK;
    const EncodedPair back = reversed(inputs_pair(inputs, result->centre, run->seed));
    wanted.weights = groups->of[TREATED].weights;
    TRY(diagnosis_measure(run->job.comm, &back, wanted, &inputs->arena, reverse));
    diagnosis_take_unweighted(reverse, &inputs->encoder, diagnosis);
    return STATUS_OK;
}

Status study_judge(Run *run, const KmmArguments *arguments, KmmResult *result) {
    const Job *job = &run->job;
    if (result->outcomes.count > 0)
        TRY(estimate(run, result));
    Diagnosis reverse;
    TRY(diagnose(run, result, &reverse));
    warn_about_weights(job, &result->plan, &result->outcome, &result->diagnosis,
                       !arguments->is_step);
    exact_means_warn(job, &result->inputs.encoder, &result->means);
    warn_about_estimates(job, &result->estimates);
    if (arguments->is_step)
        return STATUS_OK;
    run->verdict = verdict_of_weights(&result->plan, &result->outcome, &result->diagnosis,
                                      run_grave_warnings(run));
    if (result->groups.column)
        check_groups(groups_first_weighted(&result->groups) == CONTROL,
                     groups_are_both_weighted(&result->groups) ? &reverse : NULL, &run->verdict);
    check_estimates(&result->estimates, !result->means.is_asked && run->verdict.grade != GRADE_POOR,
                    &run->verdict);
    return STATUS_OK;
}

static Status settle_margins(Run *run, const KmmArguments *arguments, const Inputs *inputs) {
    json_t *settings = json_pack("{s:s, s:f, s:f}", "method", "raking", "bound",
                                 arguments->kmm.bound, "min_ess", arguments->kmm.min_ess);
    study_add_settings(&arguments->study, arguments->inputs, settings);
    run->inputs = inputs;
    return run_settle(run, settings, NULL);
}

// Eight steps are usual, each with a Hessian and a pass at about twenty operations a cell.
static void forecast_margins(Run *run, const RowMatrix *rows) {
    const double own_rows = (double)rows->rows.total / (double)run->planned_ranks;
    const double operations = 8 * own_rows * (square(rows->width) + 100.0 * rows->width + 400);
    const Phase phase = {.name = "raking", .seconds = operations * 5e-11};
    run_forecast(run, raking_bytes(own_rows, rows->width), &phase, 1);
}

Status study_margins(Run *run, const KmmArguments *arguments, KmmResult *result) {
    Job *job = &run->job;
    Inputs *inputs = &result->inputs;
    int64_t sizes[2];
    MarginProblem problem;
    // Here an outcome may have a margin, so it is set aside only while the table is opened.
    const InputArguments named = study_inputs(&arguments->study, arguments->inputs, &inputs->arena);
    TRY(comm_agree(job->comm, arena_status(&inputs->arena)));
    TRY(inputs_open(job, &named, inputs));
    TRY(study_read(arguments, result, sizes));
    TRY(margins_load(job, &arguments->inputs, arguments->study.margins, inputs, &problem));
    inputs->margins = arguments->study.margins;
    TRY(settle_margins(run, arguments, inputs));
    if (run->dry_run) {
        forecast_margins(run, &problem.rows);
        return STATUS_OK;
    }
    result->weights = result->fitted = ARENA_ARRAY(&inputs->arena, double, problem.rows.rows.count);
    TRY(comm_agree(job->comm, arena_status(&inputs->arena)));
    TRY(margins_rake(job, &arguments->kmm, &problem, result->weights));
    result->margins = problem.margins;
    result->plan = (KmmPlan){.bound = arguments->kmm.bound, .n_train = sizes[0]};
    result->diagnosis =
        (Diagnosis){.train_rows = effective_rows(job->comm, &problem.rows),
                    .weights = weights_summarise(job->comm, &problem.rows, result->weights,
                                                 result->plan.bound)};
    const Study study = {.outcomes = &result->outcomes,
                         .arm_count = 1,
                         .arms = {{.rows = &problem.rows,
                                   .cells = result->outcomes.cells,
                                   .weights = result->weights,
                                   .sign = 1}},
                         .known_means = problem.targets,
                         .seed = run->seed};
    if (result->outcomes.count > 0)
        TRY(estimates_compute(job, &study, &inputs->arena, &result->estimates));
    warn_about_estimates(job, &result->estimates);
    run->verdict =
        verdict_of_margins(&result->margins, &result->diagnosis, run_grave_warnings(run));
    check_estimates(&result->estimates, false, &run->verdict);
    return STATUS_OK;
}
