#include "train/guard/assessment.h"

#include "train/detect/align.h"
#include "train/guard/familiar.h"
#include "train/guard/histogram.h"

#include <math.h>

Status assess_validation(const Job *job, const Model *model, const Validation *validation,
                         double loss, HeldOutScore *score) {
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
    score->loss = loss;
    score->constant_loss = validation->all.constant_loss;
    return metrics_measure(job->comm, &model->target, (Predictions){count, predictions, truth},
                           &score->metrics);
}

static double prediction_distance(const Target *target, const double *a, const double *b) {
    if (!target_has_classes(target))
        return fabs(target_encode(target, *a) - target_encode(target, *b));
    double distance = 0;
    for (int k = 0; k < target->classes.count; k++)
        distance += fabs(a[k] - b[k]) / 2;
    return distance;
}

Status assess_suspicion(const Job *job, const TrainPlan *plan, const Model *model,
                        const Validation *validation, double *move) {
    enum { SAMPLE_ROWS = 512 };
    if (!plan->suspicion.realignment)
        return STATUS_OK;
    SCOPED_ARENA(scratch);
    Examples rows;
    TRY(subset_copy(job->comm, &scratch, validation->fitted, SAMPLE_ROWS, &rows));
    const RowMatrix moved = realigned(plan->suspicion.realignment, &rows.matrix, &scratch);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    double *before, *after, squares = 0;
    TRY(model_predict(job, model, &rows.matrix, &scratch, &before));
    TRY(model_predict(job, model, &moved, &scratch, &after));
    const int width = target_prediction_width(&model->target);
    for (int64_t i = 0; i < moved.rows.count; i++)
        squares +=
            square(prediction_distance(&model->target, before + i * width, after + i * width));
    *move = sqrt(comm_sum(job->comm, squares) / (double)moved.rows.total);
    return STATUS_OK;
}

// Both models' predictions for the same rows.
typedef struct {
    PredictionHistogram matched, reference;
} HistogramPair;

static Status measure_both(const Job *job, ModelPair models, const Examples *rows, Arena *arena,
                           HistogramPair *histograms) {
    TRY(histogram_of_predictions(job, models.matched, rows, arena, &histograms->matched));
    return models.reference ? histogram_of_predictions(job, models.reference, rows, arena,
                                                       &histograms->reference)
                            : STATUS_OK;
}

static Status gather_evidence(const Job *job, const Validation *validation, ModelPair models,
                              const Examples *test, const HistogramPair *on_test,
                              GuardEvidence *evidence) {
    const Target *target = &validation->data->target;
    SCOPED_ARENA(scratch);
    Examples train, familiar;
    HistogramPair on_train, on_familiar;
    // Training rows as the predictor saw them.
    TRY(subset_copy(job->comm, &scratch, validation->fitted, MAX_GUARD_ROWS, &train));
    TRY(masker_blank(validation->masker, validation->key, &train, train.matrix.values));
    TRY(measure_both(job, models, &train, &scratch, &on_train));
    const double distance = histogram_distance(target, &on_test->reference, &on_test->matched);
    *evidence = (GuardEvidence){
        .matched_loss = models.matched_loss,
        .reference_loss = models.reference_loss,
        .constant_loss = validation->all.constant_loss,
        .gap = histogram_distance(target, &on_train.matched, &on_test->matched),
        .reference_gap = histogram_distance(target, &on_train.reference, &on_test->reference),
        .train_rows = on_train.matched.rows,
        .test_rows = on_test->matched.rows,
        .familiar_share = NAN,
        .familiar_move = NAN,
        .moved = target_has_classes(target)
                     ? distance
                     : on_test->matched.encoded_mean - on_test->reference.encoded_mean};
    if (!guard_needs_familiar_rows(distance))
        return STATUS_OK;
    TRY(familiar_rows(job->comm, &scratch, &validation->data->layout, &train, test, validation->key,
                      &familiar, &evidence->familiar_share));
    if (evidence->familiar_share == 0)
        return STATUS_OK;
    TRY(measure_both(job, models, &familiar, &scratch, &on_familiar));
    evidence->familiar_move =
        histogram_distance(target, &on_familiar.reference, &on_familiar.matched);
    return STATUS_OK;
}

Status assess_matching(const Job *job, const TrainPlan *plan, const Validation *validation,
                       ModelPair models, Arena *arena, MatchingOutcome *matching) {
    const TrainingData *data = validation->data;
    SCOPED_ARENA(scratch);
    Examples test;
    HistogramPair on_test;
    TRY(subset_copy(job->comm, &scratch,
                    subset_of_all(&data->test, random_key(plan->seed, "assessed rows")),
                    MAX_GUARD_ROWS, &test));
    TRY(measure_both(job, models, &test, arena, &on_test));
    *matching = (MatchingOutcome){.is_guarded = models.reference, .mean = on_test.matched.means};
    if (!matching->is_guarded)
        return STATUS_OK;
    TRY(gather_evidence(job, validation, models, &test, &on_test, &matching->evidence));
    matching->reference_mean = on_test.reference.means;
    matching->damage = guard_judge(&matching->evidence);
    matching->backed_off = matching->damage != DAMAGE_NONE && plan->guard == GUARD_DECIDES;
    return STATUS_OK;
}
