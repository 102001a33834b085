// kmm under --treatment: the two groups of one table take the places of the two tables.
#include "commands/kmm/kmm.h"

#include "judge/study_verdict.h"

static Status load_groups(Run *run, KmmResult *result) {
    Inputs *inputs = &result->inputs;
    Groups *groups = &result->groups;
    InputArguments named;
    TRY(kmm_open(&run->job, result, &named));
    TRY(groups_read(&run->job, &inputs->train, &result->arguments, &inputs->arena, groups));
    const int weighted = groups_first_weighted(groups);
    TRY(kmm_load(run, &named, groups->of[weighted].in_table.total,
                 groups->of[!weighted].in_table.total, result));
    return groups_split(&run->job, &result->outcomes, inputs, groups);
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

static Status weigh_both_groups(Job *job, const Weighing *reverse, KmmResult *result) {
    Groups *groups = &result->groups;
    Weights *fitted = &result->fitted;
    double *weights = ARENA_ARRAY(&fitted->arena, double, reverse->pair.train->rows.count);
    TRY(comm_agree(job->comm, arena_status(&fitted->arena)));
    SCOPED_STATE(kept, job);
    int64_t counts[2] = {0};
    TRY(solve_reverse(job, &reverse->plan, &reverse->pair, weights, counts));
    TRY(weigh(job, &result->weighing, fitted));
    fitted->outcome.solves += counts[0];
    fitted->outcome.steps += counts[1];
    if (reverse->matches_means)
        TRY(exact_means_match(job, &reverse->plan, &reverse->pair, weights, &fitted->arena,
                              &fitted->means));
    groups->of[CONTROL].weights = fitted->values;
    groups->of[TREATED].weights = weights;
    groups_aim_at_all_rows(groups);
    return STATUS_OK;
}

static Arm arm_of(const KmmResult *result, int g) {
    const Groups *groups = &result->groups;
    const EncodedPair *pair = &result->weighing.pair;
    const Group *group = &groups->of[g];
    return (Arm){.rows = g == groups_first_weighted(groups) ? pair->train : pair->test,
                 .cells = group->cells,
                 .weights = group->weights,
                 .frame = group->rows,
                 .name = group->level,
                 .target_share = groups_are_both_weighted(groups) ? group->share : !group->weights};
}

// `reverse` is NULL unless both groups are weighted.
static Status judge_groups(Run *run, const Weighing *reverse, KmmResult *result) {
    Job *job = &run->job;
    Arena *arena = &result->inputs.arena;
    const KmmPlan *plan = &result->weighing.plan;
    const Group *treated = &result->groups.of[TREATED];
    const bool are_controls_first = groups_first_weighted(&result->groups) == CONTROL;
    Diagnosis *diagnosis = &result->diagnosis, of_treated;
    if (reverse) {
        result->treated_frame = *result->judged.frames[1];
        result->treated_features = *result->judged.test;
        result->treated_frame.cells.weights = result->treated_features.weights = treated->weights;
        result->judged.frames[1] = &result->treated_frame;
        result->judged.test = &result->treated_features;
    }
    TRY(weights_diagnose(job, plan, &result->judged, result->fitted.values, arena, diagnosis));
    diagnosis->columns.train_name = are_controls_first ? "control" : "treated";
    diagnosis->columns.test_name = are_controls_first ? "treated" : "control";
    if (reverse) {
        TRY(weights_diagnose(job, plan, &reverse->pair, treated->weights, arena, &of_treated));
        diagnosis_take_unweighted(&of_treated, diagnosis);
    }
    TRY(kmm_judge(run, result));
    check_groups(are_controls_first, reverse ? &of_treated : NULL, &run->verdict);
    kmm_judge_estimates(run, result);
    return STATUS_OK;
}

Status kmm_run_treatment(Run *run, KmmResult *result) {
    Job *job = &run->job;
    Inputs *inputs = &result->inputs;
    Groups *groups = &result->groups;
    TRY(load_groups(run, result));
    TRY(kmm_settle(run, result));
    Weighing ways[2] = {result->weighing};
    Weighing *reverse = groups_are_both_weighted(groups) ? &ways[1] : NULL;
    if (reverse)
        TRY(weigh_plan_reverse(&result->arguments.kmm, &result->weighing, reverse));
    if (run->dry_run)
        return weigh_forecast(run, ways, reverse ? 2 : 1);
    result->weights = ARENA_ARRAY(&inputs->arena, double, inputs->train.rows.count);
    TRY(comm_agree(job->comm, arena_status(&inputs->arena)));
    TRY(reverse ? weigh_both_groups(job, reverse, result)
                : weigh(job, &result->weighing, &result->fitted));
    groups->of[groups_first_weighted(groups)].weights = result->fitted.values;
    TRY(groups_merge_weights(job->comm, groups, result->weights));
    const Arm arms[] = {arm_of(result, CONTROL), arm_of(result, TREATED)};
    TRY(kmm_estimate(run, arms, LENGTH_OF(arms), CONTROL, result));
    return judge_groups(run, reverse, result);
}
