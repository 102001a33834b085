// kmm under a --treatment of three arms or more. Each arm is weighed against the target's other
// rows, since rows that both tables share would hide part of the shift from the evidence. It is
// then judged against the whole target, and the result shows the worst arm in full.
#include "commands/kmm/kmm.h"

#include "comm/matrix.h"
#include "judge/part_verdicts.h"
#include "judge/weight_verdict.h"

typedef struct {
    Frame frames[MAX_ARMS], all;
    const Frame *target;
    const Part *of_target; // its rows, unless they are all
    RowMatrix log_odds[MAX_ARMS];
    Weighing against_target[MAX_ARMS];
    Brief briefs[MAX_ARMS];

    // A checkpoint keeps these.
    int64_t solved_count;
    KmmOutcome outcomes[MAX_ARMS]; // only their figures
    double *solved;                // for this rank's rows of the table, before --balance means
    float *all_log_odds;           // likewise, of each arm's rich terms or 0; NULL without outcomes
} Arms;

static Status take_arms(Job *job, KmmResult *result, Arms *arms) {
    Treatment *treatment = &result->treatment;
    Inputs *inputs = &result->inputs;
    const KmmOptions *options = &result->arguments.kmm;
    SCOPED_ARENA(scratch);
    RowSplit split;
    TRY(treatment_pool_clusters(job->comm, inputs, treatment));
    TRY(split_rows(job->comm, treatment->table.cells.rows, treatment->codes, treatment->count,
                   &scratch, &split));
    arms->target = &inputs->frames[side_of_arm(treatment, TREATED)];
    arms->of_target = &treatment->sides[side_of_arm(treatment, TREATED)];
    for (int a = 0; a < treatment->count; a++) {
        TRY(treatment_take_arm(job, treatment, &split, a, &result->outcomes, &inputs->arena,
                               &arms->frames[a], &treatment->of[a]));
        TRY(clusters_measure(job->comm, options->seed, &arms->frames[a]));
        if (!treatment->of[a].is_weighted)
            arms->target = &arms->frames[a], arms->of_target = &treatment->of[a].part;
    }
    if (treatment->estimand == ESTIMAND_ATE) {
        arms->all = treatment->table;
        arms->target = &arms->all;
        TRY(clusters_measure(job->comm, options->seed, &arms->all));
    }
    for (int a = 0; a < treatment->count; a++)
        TRY(weigh_plan_like(job->comm, &result->weighing, &arms->frames[a], arms->target,
                            &inputs->arena, &arms->against_target[a]));
    return job_spool_status(job);
}

static Status take_rest_of_target(const Job *job, const KmmResult *result, int arm,
                                  const RowMatrix *room, Arena *arena, Part *part, Frame *rest) {
    const Treatment *treatment = &result->treatment;
    const RowMatrix *whole = &treatment->table.cells;
    SCOPED_ARENA(scratch);
    int *keys = ARENA_ARRAY(&scratch, int, whole->rows.count);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    for (int64_t i = 0; i < whole->rows.count; i++)
        keys[i] =
            treatment->codes[i] != arm && treatment->of[treatment->codes[i]].is_target ? 0 : -1;
    RowSplit split;
    double share;
    *rest = treatment->table;
    TRY(split_rows(job->comm, whole->rows, keys, 1, &scratch, &split));
    TRY(split_part(&split, 0, job->comm, arena, part));
    TRY(part_take_matrix(part, whole, (PartRoom){.matrix = room}, arena, &rest->cells, &share));
    return clusters_measure(job->comm, result->arguments.kmm.seed, rest);
}

static void keep_figures(const KmmOutcome *outcome, KmmOutcome *kept) {
    *kept = (KmmOutcome){.solves = outcome->solves,
                         .unconverged = outcome->unconverged,
                         .steps = outcome->steps,
                         .residual = outcome->residual,
                         .extra_samples = outcome->extra_samples,
                         .busy_ranks = outcome->busy_ranks,
                         .compression_rms_error = outcome->compression_rms_error,
                         .compression_worst_error = outcome->compression_worst_error,
                         .landmarks = outcome->landmarks,
                         .train_coverage = outcome->train_coverage,
                         .test_coverage = outcome->test_coverage,
                         .terms.count = outcome->terms.count,
                         .has_rich_terms = outcome->has_rich_terms,
                         .n_eff = outcome->n_eff,
                         .share_left_out = outcome->share_left_out,
                         .kernel_strength = outcome->kernel_strength};
    memcpy(kept->terms.terms, outcome->terms.terms, sizeof kept->terms.terms);
}

static Status keep_log_odds(const KmmOutcome *outcome, const Part *const parts[2], int arm,
                            int arm_count, float *all) {
    SCOPED_ARENA(scratch);
    float *of_table = ARENA_ARRAY(&scratch, float, parts[0]->table.count);
    for (int side = 0; side < 2; side++) {
        const int64_t rows = parts[side]->rows.count;
        float *values = ARENA_ARRAY(&scratch, float, rows);
        TRY(comm_agree(parts[side]->comm, arena_status(&scratch)));
        for (int64_t i = 0; i < rows; i++)
            values[i] = *matrix_rows(&outcome->log_odds[side], i, 1);
        TRY(part_put(parts[side], sizeof *values, values, of_table));
    }
    for (int64_t i = 0; i < parts[0]->table.count; i++)
        all[i * arm_count + arm] = of_table[i];
    return STATUS_OK;
}

static Status solve_arm(Job *job, const KmmResult *result, int a, const RowMatrix *room,
                        Arms *arms) {
    const TreatmentArm *arm = &result->treatment.of[a];
    SCOPED_ARENA(scratch);
    Weighing weighing = arms->against_target[a];
    Frame rest;
    Part of_rest = *arms->of_target;
    if (arm->is_target) {
        job_phase(job, "arms");
        TRY(take_rest_of_target(job, result, a, room, &scratch, &of_rest, &rest));
        TRY(weigh_plan_like(job->comm, &result->weighing, arm->frame, &rest, &scratch, &weighing));
    }
    weighing.matches_means = false;
    SCOPED(weights_release) Weights fitted = {0};
    TRY(weigh(job, &weighing, &fitted));
    checkpoint_stop_resuming(&job->checkpoint);
    keep_figures(&fitted.outcome, &arms->outcomes[a]);
    if (arms->all_log_odds && fitted.outcome.has_rich_terms && fitted.outcome.log_odds->width > 0)
        TRY(keep_log_odds(&fitted.outcome, (const Part *[]){&arm->part, &of_rest}, a,
                          result->treatment.count, arms->all_log_odds));
    treatment_aim_at_target(&result->treatment, a, fitted.values);
    return part_put(&arm->part, sizeof(double), fitted.values, arms->solved);
}

static Status solve_arms(Job *job, const KmmResult *result, Arms *arms) {
    const Treatment *treatment = &result->treatment;
    const RowMatrix *whole = &treatment->table.cells;
    SCOPED_ARENA(scratch);
    // One copy serves all the arms in turn, since a scratch file never shrinks.
    RowMatrix room = {.rows = whole->rows, .width = whole->width};
    if (arms->target < arms->frames || arms->target >= arms->frames + MAX_ARMS)
        matrix_allocate(job->spool_file, &scratch, &room);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    TRY(job_keep_cursor(job, "arms/solved", treatment->count, &arms->solved_count));
    TRY(job_keep(job, "arms/outcomes", VALUE_INT64, sizeof arms->outcomes / 8, arms->outcomes));
    TRY(job_keep_rows(job, "arms/weights", VALUE_DOUBLE, whole->rows.total, 1, arms->solved));
    if (arms->all_log_odds)
        TRY(job_keep_rows(job, "arms/log_odds", VALUE_FLOAT, whole->rows.total, treatment->count,
                          arms->all_log_odds));
    for (; arms->solved_count < treatment->count; arms->solved_count++) {
        SCOPED_STATE(state, job);
        if (treatment->of[arms->solved_count].is_weighted)
            TRY(solve_arm(job, result, (int)arms->solved_count, &room, arms));
    }
    return STATUS_OK;
}

static Status finish_weights(Job *job, const Arms *arms, KmmResult *result) {
    Treatment *treatment = &result->treatment;
    Weights *fitted = &result->fitted;
    for (int a = 0; a < treatment->count; a++) {
        TreatmentArm *arm = &treatment->of[a];
        const Weighing *weighing = &arms->against_target[a];
        if (!arm->is_weighted)
            continue;
        TRY(part_take(&arm->part, sizeof(double), arms->solved, &fitted->arena, &arm->weights));
        if (weighing->matches_means)
            TRY(exact_means_match(job, &weighing->plan, &weighing->pair, arm->weights,
                                  &fitted->arena, &fitted->means));
        result->target_left_out =
            fmax(result->target_left_out,
                 arms->outcomes[a].share_left_out * (1 - treatment_target_share(treatment, a)));
    }
    return STATUS_OK;
}

// Under ate, a solve's log odds are known for all the rows, so an arm that has none borrows some.
static Status share_out_log_odds(Arms *arms, KmmResult *result) {
    Treatment *treatment = &result->treatment;
    const int count = treatment->count;
    int rich = 0;
    while (rich < count && !arms->outcomes[rich].has_rich_terms)
        rich++;
    for (int a = 0; a < count && rich < count && arms->all_log_odds; a++) {
        TreatmentArm *arm = &treatment->of[a];
        RowMatrix *odds = &arms->log_odds[a];
        *odds = (RowMatrix){.rows = arm->part.rows, .width = count};
        TRY(part_take(&arm->part, count * sizeof(float), arms->all_log_odds, &result->inputs.arena,
                      &odds->values));
        for (int64_t i = 0; i < odds->rows.count && treatment->estimand == ESTIMAND_ATE; i++)
            for (int k = 0; k < count; k++)
                if (!arms->outcomes[k].has_rich_terms)
                    odds->values[i * count + k] = odds->values[i * count + rich];
        arm->log_odds = odds;
    }
    return STATUS_OK;
}

static Status judge_arm(Job *job, int a, Arms *arms, KmmResult *result, Diagnosis *diagnosis) {
    TreatmentArm *arm = &result->treatment.of[a];
    const Weighing *weighing = &arms->against_target[a];
    SCOPED(warning_scope_end) WarningScope scope = {0};
    TRY(comm_agree(job->comm, warning_scope_begin(job, &scope)));
    TRY(kmm_diagnose(job, &weighing->plan, &weighing->pair, arm->weights, &result->inputs.arena,
                     diagnosis));
    warn_about_weights(job, &weighing->plan, &arms->outcomes[a], diagnosis, true);
    const Verdict verdict =
        verdict_of_weights(&weighing->plan, &arms->outcomes[a], diagnosis, job_grave_warnings(job));
    brief_fill(weighing->pair.encoder, diagnosis, &verdict, job->listener.warnings,
               &arms->briefs[a]);
    arm->brief = &arms->briefs[a];
    return STATUS_OK;
}

// The solves are counted over all the arms.
static void show_arm(const Arms *arms, KmmResult *result) {
    const Treatment *treatment = &result->treatment;
    KmmOutcome *outcome = &result->fitted.outcome;
    result->weighing = arms->against_target[treatment->shown];
    result->judged = result->weighing.pair;
    result->fitted.values = treatment->of[treatment->shown].weights;
    keep_figures(&arms->outcomes[treatment->shown], outcome);
    for (int a = 0; a < treatment->count; a++) {
        if (a == treatment->shown)
            continue;
        outcome->solves += arms->outcomes[a].solves;
        outcome->unconverged += arms->outcomes[a].unconverged;
        outcome->steps += arms->outcomes[a].steps;
        outcome->residual = fmax(outcome->residual, arms->outcomes[a].residual);
    }
    result->diagnosis.columns.train_name = "arm";
    result->diagnosis.columns.test_name = "target";
}

static Status judge_arms(Job *job, Arms *arms, KmmResult *result, Verdict *verdict) {
    Treatment *treatment = &result->treatment;
    PartTally tally = {0};
    for (int a = 0; a < treatment->count; a++) {
        const TreatmentArm *arm = &treatment->of[a];
        Diagnosis diagnosis;
        if (!arm->is_weighted)
            continue;
        TRY(judge_arm(job, a, arms, result, &diagnosis));
        tally_weighed(&tally, arm->level, (double)arm->rows, arm->brief);
        if (tally.worst == arm->brief)
            treatment->shown = a, result->diagnosis = diagnosis;
    }
    show_arm(arms, result);
    kmm_judge(job, result, verdict);
    check_arms(&tally, estimand_rows(treatment->estimand), verdict);
    kmm_judge_estimates(result, verdict);
    return STATUS_OK;
}

Status kmm_study_many_arms(Job *job, KmmResult *result, Verdict *verdict) {
    Arena *arena = &result->inputs.arena;
    Arms *arms = ARENA_ARRAY(arena, Arms, 1);
    const int64_t rows = result->treatment.table.cells.rows.count;
    double *solved = ARENA_ARRAY(arena, double, rows);
    float *log_odds = result->outcomes.count > 0
                          ? ARENA_ARRAY(arena, float, (rows * result->treatment.count))
                          : NULL;
    TRY(comm_agree(job->comm, arena_status(arena)));
    arms->solved = solved, arms->all_log_odds = log_odds;
    job_phase(job, "arms");
    TRY(take_arms(job, result, arms));
    SCOPED_STATE(state, job);
    TRY(solve_arms(job, result, arms));
    TRY(finish_weights(job, arms, result));
    TRY(share_out_log_odds(arms, result));
    const RowMatrix *features[MAX_ARMS];
    for (int a = 0; a < result->treatment.count; a++)
        features[a] = arms->against_target[a].pair.train;
    TRY(kmm_estimate_arms(job, features, result));
    return judge_arms(job, arms, result, verdict);
}
