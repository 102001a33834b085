// kmm under a --treatment of two arms, which take the places of the two tables.
#include "commands/kmm/kmm.h"

#include "judge/study_verdict.h"

// What a checkpoint keeps of the solve for the treated rows, while the second one runs.
typedef struct {
    double *weights;
    int64_t counts[2]; // its solves and steps
    double share_left_out;
} Reverse;

static Status solve_reverse(Job *job, const Weighing *weighing, Reverse *kept) {
    const KmmPlan *plan = &weighing->plan;
    TRY(job_keep(job, "treated/counts", VALUE_INT64, 2, kept->counts));
    TRY(job_keep_rows(job, "treated/weights", VALUE_DOUBLE, plan->n_train, 1, kept->weights));
    TRY(job_keep(job, "treated/left_out", VALUE_DOUBLE, 1, &kept->share_left_out));
    if (kept->counts[0] > 0)
        return STATUS_OK;
    SCOPED(kmm_outcome_release) KmmOutcome outcome = {0};
    TRY(weigh_solve(job, weighing, kept->weights, &outcome));
    checkpoint_stop_resuming(&job->checkpoint);
    *kept = (Reverse){kept->weights, {outcome.solves, outcome.steps}, outcome.share_left_out};
    return kmm_require_convergence(plan, &outcome);
}

static Status weigh_both_arms(Job *job, const Weighing *reverse, KmmResult *result) {
    Treatment *treatment = &result->treatment;
    Weights *fitted = &result->fitted;
    Reverse kept = {.weights =
                        ARENA_ARRAY(&fitted->arena, double, reverse->pair.train->rows.count)};
    TRY(comm_agree(job->comm, arena_status(&fitted->arena)));
    SCOPED_STATE(state, job);
    TRY(solve_reverse(job, reverse, &kept));
    TRY(weigh(job, &result->weighing, fitted));
    fitted->outcome.solves += kept.counts[0];
    fitted->outcome.steps += kept.counts[1];
    if (reverse->matches_means)
        TRY(exact_means_match(job, &reverse->plan, &reverse->pair, kept.weights, &fitted->arena,
                              &fitted->means));
    treatment->of[TREATED].weights = kept.weights;
    treatment_aim_at_target(treatment, CONTROL, fitted->values);
    treatment_aim_at_target(treatment, TREATED, kept.weights);
    result->target_left_out = treatment->of[TREATED].share * fitted->outcome.share_left_out +
                              treatment->of[CONTROL].share * kept.share_left_out;
    return STATUS_OK;
}

// `reverse` is NULL unless both arms are weighted.
static Status judge_arms(Job *job, const Weighing *reverse, KmmResult *result, Verdict *verdict) {
    Arena *arena = &result->inputs.arena;
    const KmmPlan *plan = &result->weighing.plan;
    const double *treated = result->treatment.of[TREATED].weights;
    const bool are_controls_first = result->treatment.shown == CONTROL;
    Diagnosis *diagnosis = &result->diagnosis, of_treated;
    if (reverse) {
        result->treated_frame = *result->judged.frames[1];
        result->treated_features = *result->judged.test;
        result->treated_frame.cells.weights = result->treated_features.weights = treated;
        result->judged.frames[1] = &result->treated_frame;
        result->judged.test = &result->treated_features;
    }
    TRY(kmm_diagnose(job, plan, &result->judged, result->fitted.values, arena, diagnosis));
    diagnosis->columns.train_name = are_controls_first ? "control" : "treated";
    diagnosis->columns.test_name = are_controls_first ? "treated" : "control";
    if (reverse) {
        TRY(weights_diagnose(job, plan, &reverse->pair, treated, arena, &of_treated));
        diagnosis_take_unweighted(&of_treated, diagnosis);
    }
    kmm_judge(job, result, verdict);
    check_groups(are_controls_first, reverse ? &of_treated : NULL, verdict);
    kmm_judge_estimates(result, verdict);
    return STATUS_OK;
}

Status kmm_study_two_arms(Job *job, KmmResult *result, Verdict *verdict) {
    Treatment *treatment = &result->treatment;
    const EncodedPair *pair = &result->weighing.pair;
    Weighing other_way, *reverse = treatment->estimand == ESTIMAND_ATE ? &other_way : NULL;
    if (reverse) {
        TRY(weigh_plan_reverse(&result->weighing, reverse));
        TRY(weigh_both_arms(job, reverse, result));
    } else {
        TRY(weigh(job, &result->weighing, &result->fitted));
        result->target_left_out = result->fitted.outcome.share_left_out;
    }
    treatment->shown = side_of_arm(treatment, CONTROL) == 0 ? CONTROL : TREATED;
    treatment->of[treatment->shown].weights = result->fitted.values;
    const RowMatrix *features[2];
    for (int a = CONTROL; a <= TREATED; a++)
        features[a] = a == treatment->shown ? pair->train : pair->test;
    TRY(kmm_estimate_arms(job, features, result));
    return judge_arms(job, reverse, result, verdict);
}
