#include "commands/kmm/kmm.h"

#include "comm/matrix.h"
#include "commands/shared/cluster_column.h"
#include "commands/shared/clusters.h"
#include "commands/shared/fingerprints.h"
#include "commands/shared/streaming.h"
#include "judge/study_verdict.h"
#include "judge/weight_verdict.h"
#include "kmm/methods.h"
#include "kmm/raking/raking.h"

Status kmm_open(Job *job, KmmResult *result, InputArguments *named) {
    const KmmArguments *arguments = &result->arguments;
    const Names outcomes = arguments->outcomes;
    Inputs *inputs = &result->inputs;
    const char **aside = ARENA_ARRAY(&inputs->arena, const char *, outcomes.count + 1);
    TRY(comm_agree(job->comm, arena_status(&inputs->arena)));
    for (int i = 0; i <= outcomes.count; i++)
        aside[i] = i < outcomes.count ? outcomes.names[i] : arguments->treatment;
    *named = arguments->inputs;
    named->set_aside = (Names){outcomes.count + (arguments->treatment != NULL), aside};
    TRY(inputs_open(job, named, inputs));
    return study_read_outcomes(job, &arguments->estimate, outcomes, arguments->inputs.categorical,
                               inputs, &result->outcomes);
}

// Once the encoder is fitted: what all the steps will need.
static Workload workload_of(const Run *run, const KmmPlan *plan, const KmmResult *result) {
    const Inputs *inputs = &result->inputs;
    const Comm planned = {.size = (int)run->planned_ranks};
    const bool matches_means = result->arguments.balance == BALANCE_MEANS;
    const double n = (double)divide_up(inputs->train.rows.total, planned.size),
                 t = (double)divide_up(inputs->test.rows.total, planned.size);
    Workload workload = {.shapes = {frame_shape(&inputs->encoder, &inputs->train),
                                    frame_shape(&inputs->encoder, &inputs->test)},
                         // The weights, and a mark on the rows that the diagnosis samples.
                         .row_bytes = 8 * n + fmax(matches_means ? 8 * n : n, t),
                         .uses_blas = true};
    const RowMatrix features = features_shape(&inputs->encoder, inputs->train.rows);
    RowMatrix sides[] = {features, features};
    sides[0].rows.total = plan->n_train, sides[1].rows.total = plan->n_test;
    const EncodedPair pair = {.encoder = &inputs->encoder, .train = &sides[0], .test = &sides[1]};
    const DiagnosisPlan judging = {.bandwidths = &plan->bandwidths, .is_quick = true};
    workload.work_bytes =
        fmax(fmax(kmm_bytes_needed(plan, planned), diagnosis_bytes(planned, &pair, judging)),
             fmax(result->outcomes.count > 0 ? estimates_bytes(pair.train) : 0,
                  matches_means ? raking_bytes(0, encoder_level_features(&inputs->encoder)) : 0));
    workload.work_bytes = fmax(workload.work_bytes, inputs_cluster_work_bytes(inputs));
    workload.row_bytes += (result->groups.column ? 2 : 1) *
                          inputs_cluster_row_bytes(&result->arguments.inputs, inputs, planned.size);
    if (result->groups.column) {
        // The groups have copies of all that a row has, and their weights are merged through more.
        workload.row_bytes +=
            8 * n * (2 + (inputs->weights[0].values != NULL) + result->outcomes.column_count);
        workload.spooled_bytes = 2 * matrix_bytes(&workload.shapes[0], false);
        workload.work_bytes += 4 * matrix_bytes(&workload.shapes[0], true);
    }
    const EnsembleBytes learning = weigh_learning_bytes(plan, &pair, planned, true);
    workload.work_bytes = fmax(workload.work_bytes, learning.work);
    workload.spooled_bytes += learning.spooled;
    return workload;
}

Status kmm_load(Run *run, const InputArguments *named, int64_t n_train, int64_t n_test,
                KmmResult *result) {
    Job *job = &run->job;
    Inputs *inputs = &result->inputs;
    // Planned without the width, so that a mistake is refused before the tables are encoded.
    KmmPlan plan;
    TRY(kmm_plan(&result->arguments.kmm, n_train, n_test, (KmmWidth){0}, &plan));
    if (result->arguments.model && !kmm_gives_model(&plan))
        return REFUSE("--save-model needs --method landmark, or the default method and kernel: "
                      "only those can weigh rows that they never saw");
    if (weighting_method_find(plan.method, plan.kernel)->can_stream) {
        TRY(inputs_fit(job, named, ENCODE_FOR_KERNEL, inputs));
        plan.width = inputs->encoder.feature_count;
        plan.encoder = &inputs->encoder;
        TRY(streaming_choose(run, named, workload_of(run, &plan, result)));
        TRY(inputs_apply(job, inputs));
    } else {
        TRY(streaming_forgo(job, named, "use the default method and kernel", inputs));
    }
    TRY(inputs_read_clusters(job, named, inputs));
    return cluster_column_find(job, named, run->seed, inputs, inputs);
}

static Status add_fingerprints_of_0_1(Run *run, const KmmResult *result, json_t *fingerprints) {
    SCOPED(inputs_release) Inputs old = {0};
    Groups groups = result->groups;
    TRY(inputs_read_as_in_0_1(&run->job, &result->inputs, &old));
    if (groups.column)
        TRY(groups_split(&run->job, &result->outcomes, &old, &groups));
    return fingerprints_add_those_of_0_1(run, &old, result->arguments.kmm.bandwidths, fingerprints);
}

Status kmm_settle(Run *run, KmmResult *result) {
    Inputs *inputs = &result->inputs;
    inputs->may_hold_label &= result->outcomes.count == 0;
    TRY(inputs_settle_clusters(&run->job, &result->arguments.inputs, run->seed, inputs));
    TRY(weigh_plan(&run->job, &result->arguments.kmm, &inputs->frames[0], &inputs->frames[1],
                   &inputs->arena, &result->weighing));
    result->weighing.matches_means = result->arguments.balance == BALANCE_MEANS;
    result->judged = result->weighing.pair;
    SCOPED_JSON *fingerprints =
        run_fingerprints(run, &inputs->frames[0].cells, &inputs->frames[1].cells);
    inputs_fingerprint_clusters(run->job.comm, inputs, fingerprints);
    if (checkpoint_is_of_0_1(run->job.comm, run->checkpoint))
        TRY(add_fingerprints_of_0_1(run, result, fingerprints));
    json_t *settings = kmm_plan_to_json(&result->weighing.plan);
    kmm_add_settings(&result->arguments, settings);
    return run_settle(run, settings, json_incref(fingerprints));
}

// The units in the target, if its rows are counted.
static double population_of(const Arm *arms, int count) {
    double units = 0;
    for (const Arm *arm = arms; arm < arms + count; arm++)
        units += arm->target_share > 0 ? (double)arm->rows->counted_rows : 0;
    return units;
}

Status kmm_estimate(Run *run, const Arm *arms, int arm_count, int control, KmmResult *result) {
    if (result->outcomes.count == 0)
        return STATUS_OK;
    Inputs *inputs = &result->inputs;
    const WeightModel *model = &result->fitted.outcome.model;
    SCOPED_ARENA(scratch);
    Basis basis;
    if (model->type && model->type->basis)
        TRY(comm_agree(run->job.comm, model->type->basis(model->parameters, &scratch, &basis)));
    else
        TRY(gaussian_basis(run->job.comm, result->weighing.pair.train, result->weighing.pair.test,
                           &result->weighing.plan.bandwidths, run->seed, &scratch, &basis));
    const KmmOutcome *outcome = &result->fitted.outcome;
    Study study = {.outcomes = &result->outcomes,
                   .arm_count = arm_count,
                   .control = control,
                   .basis = basis,
                   .encoder = &inputs->encoder,
                   .options = &result->arguments.estimate,
                   .population = population_of(arms, arm_count),
                   .target_left_out = outcome->share_left_out,
                   .seed = run->seed};
    for (int a = 0; a < arm_count; a++) {
        study.arms[a] = arms[a];
        if (outcome->has_rich_terms && arm_count == 2)
            study.arms[a].log_odds =
                &outcome->log_odds[arms[a].rows != result->weighing.pair.train];
    }
    return estimates_compute(&run->job, &study, &inputs->arena, &result->estimates);
}

Status kmm_judge(Run *run, KmmResult *result) {
    const KmmPlan *plan = &result->weighing.plan;
    const Weights *fitted = &result->fitted;
    TRY(shift_left_measure(&run->job, &result->judged, fitted->values, plan->kernel == KMM_LEARNED,
                           &result->diagnosis.left));
    warn_about_weights(&run->job, plan, &fitted->outcome, &result->diagnosis, true);
    exact_means_warn(&run->job, &result->inputs.encoder, &fitted->means);
    warn_about_estimates(&run->job, &result->estimates);
    run->verdict =
        verdict_of_weights(plan, &fitted->outcome, &result->diagnosis, run_grave_warnings(run));
    return STATUS_OK;
}

void kmm_judge_estimates(Run *run, const KmmResult *result) {
    check_estimates(&result->estimates,
                    !result->fitted.means.is_asked && run->verdict.grade != GRADE_POOR,
                    &run->verdict);
}
