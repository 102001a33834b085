// From a planned weighing to the weights, the estimates and the verdict.
#include "commands/kmm/kmm.h"

#include "commands/kmm/cells.h"
#include "commands/kmm/shared_clusters.h"
#include "judge/study_verdict.h"
#include "judge/weight_verdict.h"

// The units in the target, if its rows are counted.
static double population_of(const Arm *arms, int count) {
    double units = 0;
    for (const Arm *arm = arms; arm < arms + count; arm++)
        units += arm->target_share > 0 ? (double)arm->rows->counted_rows : 0;
    return units;
}

// A key's values for the rows of each arm, which are NULL for a table that lacks it.
static Status take_key(const KmmResult *result, StudyKey key, const Arm *arms, int arm_count,
                       Arena *arena, TalliedTable *tables) {
    for (int a = 0; a < arm_count; a++) {
        tables[a].rows = arms[a].rows->rows;
        if (result->treatment.column)
            TRY(part_take(&result->treatment.of[a].part, sizeof(uint32_t), key.hashes[0], arena,
                          &tables[a].clusters));
        else
            tables[a].clusters = key.hashes[a > 0];
    }
    return STATUS_OK;
}

// A group of --by may have only one value of the key, and its rows are then the draws.
static Status give_clusters(const Job *job, const KmmResult *result, Arena *arena, Study *study) {
    TalliedTable keyed[MAX_ARMS];
    TRY(take_key(result, result->keys.of_draws, study->arms, study->arm_count, arena, keyed));
    RowMatrix *copies = ARENA_ARRAY(arena, RowMatrix, 2 * study->arm_count);
    TRY(comm_agree(job->comm, arena_status(arena)));
    for (int a = 0; a < study->arm_count && keyed[a].clusters; a++) {
        Arm *arm = &study->arms[a];
        RowMatrix *rows = copies++, *frame = copies++;
        Census census;
        TRY(census_take(job->comm, arm->frame, keyed[a].clusters, study->seed, &census));
        *rows = *arm->rows, *frame = *arm->frame;
        arm->rows = rows, arm->frame = frame;
        if (census.count == 1) {
            frame->only_cluster = only_cluster_of(job->comm, rows->rows, keyed[a].clusters);
            continue;
        }
        rows->clusters = frame->clusters = keyed[a].clusters;
        rows->cluster_size = frame->cluster_size = census.size;
    }
    return STATUS_OK;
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
                   .balances_clusters = result->shared_clusters.is_balanced,
                   .seed = pair->seed};
    for (int a = 0; a < arm_count; a++) {
        study.arms[a] = arms[a];
        if (outcome->has_rich_terms && outcome->log_odds->width > 0)
            study.arms[a].log_odds = &outcome->log_odds[arms[a].rows != pair->train];
    }
    SCOPED_ARENA(scratch);
    if (result->keys.of_draws.name)
        TRY(give_clusters(job, result, &scratch, &study));
    return estimates_compute(job, &study, &result->inputs.arena, &result->estimates);
}

// `weights` are those of the arms, which this may change.
static Status balance_and_estimate(Job *job, const Arm *arms, int arm_count, double *const *weights,
                                   KmmResult *result) {
    const StudyKey key = result->keys.shared;
    if (!key.name)
        return estimate(job, arms, arm_count, result);
    SCOPED_ARENA(scratch);
    TalliedTable tables[MAX_ARMS];
    ClusteredArms study = {.name = key.name, .arms = arms};
    TRY(take_key(result, key, arms, arm_count, &scratch, tables));
    TRY(tally_create(job->comm, tables, arm_count, result->weighing.pair.seed, &scratch,
                     &study.tally));
    TRY(shared_clusters_balance(job, &study, &result->arguments, &result->weighing.plan, weights,
                                &result->shared_clusters));
    TRY(estimate(job, arms, arm_count, result));
    return shared_clusters_measure(&study, &result->outcomes, &result->estimates,
                                   &result->shared_clusters);
}

Status kmm_estimate_arms(Job *job, const RowMatrix *const *features, KmmResult *result) {
    Treatment *treatment = &result->treatment;
    Arena *arena = &result->inputs.arena;
    result->weights = ARENA_ARRAY(arena, double, treatment->table.cells.rows.count);
    TRY(comm_agree(job->comm, arena_status(arena)));
    Arm arms[MAX_ARMS];
    double *weights[MAX_ARMS];
    for (int a = 0; a < treatment->count; a++) {
        weights[a] = treatment->of[a].weights;
        arms[a] = (Arm){.name = treatment->of[a].level,
                        .rows = features[a],
                        .frame = &treatment->of[a].frame->cells,
                        .cells = treatment->of[a].cells,
                        .weights = treatment->of[a].weights,
                        .log_odds = treatment->of[a].log_odds,
                        .target_share = treatment_target_share(treatment, a)};
    }
    TRY(balance_and_estimate(job, arms, treatment->count, weights, result));
    return treatment_merge_weights(job->comm, treatment, result->weights);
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
    check_shared_clusters(&result->shared_clusters, result->treatment.column, verdict);
}

Status kmm_study_two_tables(Job *job, KmmResult *result, Verdict *verdict) {
    TRY(weigh(job, &result->weighing, &result->fitted));
    result->weights = result->fitted.values;
    result->target_left_out = result->fitted.outcome.share_left_out;
    const EncodedPair *pair = &result->weighing.pair;
    const Arm arms[] = {{.rows = pair->train,
                         .frame = &pair->frames[0]->cells,
                         .cells = result->outcomes.cells,
                         .weights = result->weights},
                        {.rows = pair->test, .frame = &pair->frames[1]->cells, .target_share = 1}};
    TRY(balance_and_estimate(job, arms, LENGTH_OF(arms), (double *[]){result->weights, NULL},
                             result));
    if (!verdict)
        return STATUS_OK;
    TRY(kmm_diagnose(job, &result->weighing.plan, pair, result->weights, &result->inputs.arena,
                     &result->diagnosis));
    kmm_judge(job, result, verdict);
    kmm_judge_estimates(result, verdict);
    return STATUS_OK;
}
