// From a planned weighing to the weights, the estimates and the verdict.
#include "commands/kmm/kmm.h"

#include "commands/kmm/cells.h"
#include "judge/study_verdict.h"
#include "judge/weight_verdict.h"

// The units in the target, if its rows are counted.
static double population_of(const Arm *arms, int count) {
    double units = 0;
    for (const Arm *arm = arms; arm < arms + count; arm++)
        units += arm->target_share > 0 ? (double)arm->rows->counted_rows : 0;
    return units;
}

// The first arm is the control, or the training table.
static Status estimate(Job *job, const Arm *arms, int arm_count, KmmResult *result) {
    if (result->outcomes.count == 0)
        return STATUS_OK;
    const EncodedPair *pair = &result->weighing.pair;
    const KmmOutcome *outcome = &result->fitted.outcome;
    Study study = {.outcomes = &result->outcomes,
                   .arm_count = arm_count,
                   .control = CONTROL,
                   .encoder = pair->encoder,
                   .options = &result->arguments.estimate,
                   .population = population_of(arms, arm_count),
                   .target_left_out = result->target_left_out,
                   .seed = pair->seed};
    for (int a = 0; a < arm_count; a++) {
        study.arms[a] = arms[a];
        if (outcome->has_rich_terms && outcome->log_odds->width > 0)
            study.arms[a].log_odds = &outcome->log_odds[arms[a].rows != pair->train];
    }
    return estimates_compute(job, &study, &result->inputs.arena, &result->estimates);
}

Status kmm_estimate_arms(Job *job, const RowMatrix *const *features, KmmResult *result) {
    Treatment *treatment = &result->treatment;
    Arena *arena = &result->inputs.arena;
    result->weights = ARENA_ARRAY(arena, double, treatment->table.cells.rows.count);
    TRY(comm_agree(job->comm, arena_status(arena)));
    TRY(treatment_merge_weights(job->comm, treatment, result->weights));
    Arm arms[MAX_ARMS];
    for (int a = 0; a < treatment->count; a++)
        arms[a] = (Arm){.name = treatment->of[a].level,
                        .rows = features[a],
                        .frame = &treatment->of[a].frame->cells,
                        .cells = treatment->of[a].cells,
                        .weights = treatment->of[a].weights,
                        .log_odds = treatment->of[a].log_odds,
                        .target_share = treatment_target_share(treatment, a)};
    return estimate(job, arms, treatment->count, result);
}

Status kmm_diagnose(Job *job, const KmmPlan *plan, const EncodedPair *pair, const double *weights,
                    Arena *arena, Diagnosis *diagnosis) {
    TRY(weights_diagnose(job, plan, pair, weights, arena, diagnosis));
    SCOPED_ARENA(scratch);
    SpreadCells cells;
    TRY(cells_spread(job, pair, &scratch, &cells));
    TRY(cells_spread_weights(&cells, pair->train, weights, &scratch, &weights));
    EncodedPair spread = *pair;
    spread.frames[0] = &cells.frames[0], spread.frames[1] = &cells.frames[1];
    return shift_left_measure(job, &spread, weights, plan->kernel == KMM_LEARNED, &diagnosis->left);
}

void kmm_judge(const Job *job, const KmmResult *result, Verdict *verdict) {
    const KmmPlan *plan = &result->weighing.plan;
    const Weights *fitted = &result->fitted;
    warn_about_weights(job, plan, &fitted->outcome, &result->diagnosis, true);
    exact_means_warn(job, result->judged.encoder, &fitted->means);
    warn_about_estimates(job, &result->estimates);
    *verdict =
        verdict_of_weights(plan, &fitted->outcome, &result->diagnosis, job_grave_warnings(job));
}

void kmm_judge_estimates(const KmmResult *result, Verdict *verdict) {
    check_estimates(&result->estimates,
                    !result->fitted.means.is_asked && verdict->grade != GRADE_POOR, verdict);
}

Status kmm_study_two_tables(Job *job, KmmResult *result, Verdict *verdict) {
    TRY(weigh(job, &result->weighing, &result->fitted));
    result->weights = result->fitted.values;
    result->target_left_out = result->fitted.outcome.share_left_out;
    if (!verdict)
        return STATUS_OK;
    const EncodedPair *pair = &result->weighing.pair;
    const Arm arms[] = {{.rows = pair->train,
                         .frame = &pair->frames[0]->cells,
                         .cells = result->outcomes.cells,
                         .weights = result->weights},
                        {.rows = pair->test, .frame = &pair->frames[1]->cells, .target_share = 1}};
    TRY(estimate(job, arms, LENGTH_OF(arms), result));
    TRY(kmm_diagnose(job, &result->weighing.plan, pair, result->weights, &result->inputs.arena,
                     &result->diagnosis));
    kmm_judge(job, result, verdict);
    kmm_judge_estimates(result, verdict);
    return STATUS_OK;
}
