#include "train/guard/assessment.h"

#include "model/metrics.h"
#include "store/json.h"
#include "train/guard/familiar.h"
#include "train/guard/guard.h"
#include "train/guard/spread.h"

#include <math.h>

// In deviations of the target, or in probability moved between classes.
static const double large_move_of_number = 0.15, large_move_of_classes = 0.05;

Status assess_validation(const Job *job, const Model *model, const Validation *validation,
                         double loss, json_t *summary) {
    SCOPED_JSON *metrics = json_pack("{s:i}", "rows", 0);
    json_object_set(summary, "validation", metrics);
    if (!validation->is_held_out)
        return STATUS_OK;
    const Examples *rows = &validation->all.examples;
    const int64_t count = rows->matrix.rows.count;
    SCOPED_ARENA(scratch);
    double *predictions, *truth = ARENA_ARRAY(&scratch, double, count);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    for (int64_t i = 0; i < count; i++)
        truth[i] = target_decode(&model->target, rows->targets[i]);
    TRY(model_predict(job, model, &rows->matrix, &scratch, &predictions));
    json_object_set_new(metrics, "loss", json_number(loss));
    json_object_set_new(metrics, "constant_loss", json_number(validation->all.constant_loss));
    if (loss >= validation->all.constant_loss)
        job_warn(job, "the model predicts the held-out rows no better than a constant does; check "
                      "the columns, or try more --steps or another --learning-rate");
    return metrics_add(job->comm, &model->target, (Outcomes){count, predictions, truth}, metrics);
}

static json_t *mean_to_json(const Target *target, const Spread *spread) {
    if (!target_has_classes(target))
        return json_number(spread->means[0]);
    json_t *shares = json_object();
    for (int k = 0; k < target->classes.count; k++)
        json_object_set_new(shares, target->classes.names[k], json_number(spread->means[k]));
    return shares;
}

// Training rows as the predictor saw them.
static Status sample_masked_rows(Arena *arena, const Validation *validation, Examples *sample) {
    Masker *masker = validation->masker;
    const InputLayout *layout = &validation->data->layout;
    TRY(subset_copy(masker->comm, arena, validation->fitted, MAX_GUARD_ROWS, sample));
    const int64_t size = validation->chunk_rows;
    for (int64_t number = 0; number < examples_chunk_count(masker->comm, sample, size); number++) {
        const Batch chunk = examples_chunk(sample, number, size);
        Mask mask;
        TRY(masker_draw(masker, validation->key, &chunk, &mask));
        layout_expand(layout, chunk.values, chunk.rows.count, mask, (float *)chunk.values);
    }
    return STATUS_OK;
}

static void warn_about_damage(const Job *job, const TrainPlan *plan, const GuardEvidence *evidence,
                              Damage damage) {
    char sign[160];
    if (damage == DAMAGE_TO_LOSS)
        snprintf(sign, sizeof sign, "it raised the validation loss from %.3g to %.3g",
                 evidence->reference_loss, evidence->matched_loss);
    else if (damage == DAMAGE_NEEDLESS_MOVE)
        snprintf(sign, sizeof sign,
                 "it moved the predictions by %.2f on the %.0f%% of test rows that training rows "
                 "already cover",
                 evidence->familiar_move, 100 * evidence->familiar_share);
    else
        snprintf(sign, sizeof sign,
                 "it left the two tables' predictions %.2f apart, so their labels really differ",
                 evidence->gap);
    if (plan->guard == GUARD_DECIDES)
        job_warn(job,
                 "matching does damage here: %s. The guard backed off to lambda 0, and the saved "
                 "model is the one without matching; --lambda %g overrides this",
                 sign, plan->lambda);
    else
        job_warn(job, "matching seems to do damage: %s. Without --lambda, the guard would back off",
                 sign);
}

static bool is_large_move(const Target *target, double moved) {
    return fabs(moved) >
           (target_has_classes(target) ? large_move_of_classes : large_move_of_number);
}

static void warn_about_move(const Job *job, const Target *target, double moved) {
    const bool has_classes = target_has_classes(target);
    if (is_large_move(target, moved))
        job_warn(job,
                 "matching moved the mean test prediction by %.2f %s. That helps only if the test "
                 "labels are distributed like the training labels; if not, use --weights or "
                 "--lambda 0",
                 moved, has_classes ? "in probability" : "deviations of the target");
}

// Both models' predictions for the same rows.
typedef struct {
    Spread matched, reference;
} Spreads;

static Status measure_both(const Job *job, Rivals rivals, const Examples *rows, Arena *arena,
                           Spreads *spreads) {
    TRY(spread_measure(job, rivals.matched, rows, arena, &spreads->matched));
    return rivals.reference
               ? spread_measure(job, rivals.reference, rows, arena, &spreads->reference)
               : STATUS_OK;
}

static Status gather_evidence(const Job *job, const Validation *validation, Rivals rivals,
                              const Examples *test, const Spreads *on_test,
                              GuardEvidence *evidence) {
    const Target *target = &validation->data->target;
    SCOPED_ARENA(scratch);
    Examples train, familiar;
    Spreads on_train, on_familiar;
    TRY(sample_masked_rows(&scratch, validation, &train));
    TRY(measure_both(job, rivals, &train, &scratch, &on_train));
    *evidence = (GuardEvidence){rivals.matched_loss,
                                rivals.reference_loss,
                                validation->all.constant_loss,
                                spread_distance(target, &on_train.matched, &on_test->matched),
                                spread_distance(target, &on_train.reference, &on_test->reference),
                                on_train.matched.rows,
                                on_test->matched.rows,
                                NAN,
                                NAN};
    if (!guard_needs_familiar_rows(spread_distance(target, &on_test->reference, &on_test->matched)))
        return STATUS_OK;
    TRY(familiar_rows(job->comm, &scratch, &train, test, validation->key, &familiar,
                      &evidence->familiar_share));
    if (evidence->familiar_share == 0)
        return STATUS_OK;
    TRY(measure_both(job, rivals, &familiar, &scratch, &on_familiar));
    evidence->familiar_move = spread_distance(target, &on_familiar.reference, &on_familiar.matched);
    return STATUS_OK;
}

static json_t *evidence_to_json(const GuardEvidence *evidence, Damage damage) {
    static const char *const damage_names[] = {"none", "loss", "gap", "move"};
    const double lost =
        skill_lost(evidence->matched_loss, evidence->reference_loss, evidence->constant_loss);
    return json_pack("{s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "damage", damage_names[damage],
                     "validation_loss", json_number(evidence->matched_loss),
                     "reference_validation_loss", json_number(evidence->reference_loss),
                     "skill_lost", json_number(lost), "gap", json_number(evidence->gap),
                     "reference_gap", json_number(evidence->reference_gap), "familiar_share",
                     json_number(evidence->familiar_share), "familiar_move",
                     json_number(evidence->familiar_move));
}

Status assess_matching(const Job *job, const TrainPlan *plan, const Validation *validation,
                       Rivals rivals, bool *backs_off, json_t *summary) {
    const TrainingData *data = validation->data;
    const Target *target = &data->target;
    SCOPED_ARENA(scratch);
    Examples test;
    Spreads on_test;
    TRY(subset_copy(job->comm, &scratch,
                    subset_of_all(&data->test, random_key(plan->seed, "assessed rows")),
                    MAX_GUARD_ROWS, &test));
    layout_expand(&data->layout, test.matrix.values, test.matrix.rows.count, (Mask){0},
                  test.matrix.values);
    TRY(measure_both(job, rivals, &test, &scratch, &on_test));
    SCOPED_JSON *matching =
        json_pack("{s:f, s:b, s:o}", "lambda_tried", plan->lambda, "backed_off", false,
                  "mean_prediction", mean_to_json(target, &on_test.matched));
    json_object_set(summary, "matching", matching);
    if (!rivals.reference)
        return STATUS_OK;

    GuardEvidence evidence;
    TRY(gather_evidence(job, validation, rivals, &test, &on_test, &evidence));
    const double moved = target_has_classes(target)
                             ? spread_distance(target, &on_test.reference, &on_test.matched)
                             : on_test.matched.encoded_mean - on_test.reference.encoded_mean;
    evidence.moved = moved;
    const Damage damage = guard_judge(&evidence);
    *backs_off = damage != DAMAGE_NONE && plan->guard == GUARD_DECIDES;
    json_object_update_new(matching, json_pack("{s:b, s:o, s:o}", "backed_off", *backs_off,
                                               "reference_mean_prediction",
                                               mean_to_json(target, &on_test.reference), "moved",
                                               json_number(moved)));
    json_object_update_new(matching, evidence_to_json(&evidence, damage));
    json_object_set_new(matching, "large_move", json_boolean(is_large_move(target, moved)));
    if (damage != DAMAGE_NONE)
        warn_about_damage(job, plan, &evidence, damage);
    else
        warn_about_move(job, target, moved);
    return STATUS_OK;
}

Status assess_masks(Masker *masker, const Validation *validation, json_t *summary) {
    const Examples *rows = &validation->all.examples;
    const int columns = masker->data->layout.column_count;
    SCOPED_ARENA(scratch);
    double *counts = ARENA_ARRAY(&scratch, double, columns);
    TRY(comm_agree(masker->comm, arena_status(&scratch)));
    TRY(masker_cover(masker, validation->key, rows, NULL, counts));
    comm_reduce_all(masker->comm, counts, columns, MPI_DOUBLE, MPI_SUM);
    json_object_set_new(
        summary, "missing_rates",
        missing_rates_to_json(masker->data, counts, (double)rows->matrix.rows.total));
    return STATUS_OK;
}
