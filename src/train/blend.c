#include "train/blend.h"

#include "train/holdout.h"

enum { SHARES = 21, COMPARED_ROWS = 2048 };

// The held-out rows are not the test rows, so they count as at most so many in choosing a share.
static const double max_evidence = 1000;

// Of log loss, for a class that is rare.
static const double least_unit = 0.1;

// What a row's loss depends on: its class's probability, or its residual.
static double standing(const Target *target, const double *prediction, float truth) {
    return target_has_classes(target) ? prediction[(int)truth]
                                      : target_encode(target, *prediction) - truth;
}

// At even steps of the networks' share.
static void measure_losses(Comm comm, const Target *target, const ScoredRows *rows,
                           double *const predictions[2], double losses[SHARES]) {
    const int width = target_prediction_width(target);
    ExactSum sums[SHARES] = {0};
    for (int64_t i = 0; i < rows->examples.matrix.rows.count; i++) {
        const float truth = rows->examples.targets[i];
        if (isnan(truth))
            continue;
        const double trees = standing(target, predictions[0] + i * width, truth),
                     networks = standing(target, predictions[1] + i * width, truth);
        for (int s = 0; s < SHARES; s++) {
            const double mixed = trees + (networks - trees) * s / (SHARES - 1),
                         loss = width > 1 ? class_loss(mixed) : square(mixed);
            exact_sum_add(&sums[s], examples_weight(&rows->examples, i) * fmin(loss, 1e30));
        }
    }
    comm_sum_exact(comm, sums, SHARES);
    for (int s = 0; s < SHARES; s++)
        losses[s] = exact_sum_value(&sums[s]) / rows->weight;
}

// The mean of the shares under their likelihoods, which is a half where the rows show little.
static double likely_share(const Target *target, const double losses[SHARES], double rows) {
    double least = INFINITY, sum = 0, total = 0;
    for (int s = 0; s < SHARES; s++)
        least = fmin(least, losses[s]);
    const double unit = target_has_classes(target) ? 1 : fmax(2 * least, 1e-30);
    for (int s = 0; s < SHARES; s++) {
        const double likelihood = exp(-fmin(rows, max_evidence) * (losses[s] - least) / unit);
        sum += s * likelihood;
        total += likelihood;
    }
    return sum / total / (SHARES - 1);
}

// Where the held-out rows cannot say which part is right, each is believed as far as it was
// accurate. That only ever raises the networks' share: rows of a new kind mislead trees, which
// remember.
static double share_in_doubt(double share, double of_trees, double of_networks, double doubt) {
    const double prior = of_trees > 0 ? of_trees / (of_trees + of_networks) : 0;
    return share + doubt * fmax(prior - share, 0);
}

double blend_share_if_unmatched(const Blend *blend, double unmatched) {
    const double share =
        share_in_doubt(blend->network_share, blend->of_trees, blend->of_networks, unmatched);
    return round(share * (SHARES - 1)) / (SHARES - 1);
}

// The mean loss that one part would have beyond the other's, were the other right.
typedef struct {
    double whole, trusted; // in the second, a row counts as far as the networks keep their say
} PartsGap;

static PartsGap measure_gap(Comm comm, const Model *model, const RowMatrix *rows,
                            double *const predictions[2]) {
    const Target *target = &model->target;
    const int64_t width = target_prediction_width(target);
    ExactSum sums[2] = {0};
    for (int64_t i = 0; i < rows->rows.count; i++) {
        const double trust = network_trust(model, matrix_rows(rows, i, 1));
        for (int64_t at = i * width; at < (i + 1) * width; at++) {
            const double a = predictions[0][at], b = predictions[1][at];
            const double gap = width > 1
                                   ? (a - b) * (class_loss(b) - class_loss(a)) / 2
                                   : square(target_encode(target, a) - target_encode(target, b));
            exact_sum_add(&sums[0], fmin(gap, 1e30));
            exact_sum_add(&sums[1], trust * fmin(gap, 1e30));
        }
    }
    comm_sum_exact(comm, sums, 2);
    const double count = (double)rows->rows.total;
    return (PartsGap){exact_sum_value(&sums[0]) / count, exact_sum_value(&sums[1]) / count};
}

// A part that the model lacks gets the other's.
static Status predict_parts(const Job *job, const Model *model, const RowMatrix *rows, Arena *arena,
                            double *predictions[2]) {
    const bool is_blend = model_has_trees(model) && model->members > 0;
    const Model first = is_blend ? model_trees(*model) : *model, second = model_networks(*model);
    TRY(model_predict(job, &first, rows, arena, &predictions[0]));
    predictions[1] = predictions[0];
    return is_blend ? model_predict(job, &second, rows, arena, &predictions[1]) : STATUS_OK;
}

static Status measure_test_gap(const Job *job, const Model *model, const Validation *validation,
                               PartsGap *gap) {
    SCOPED_ARENA(scratch);
    Examples test;
    double *predictions[2] = {0};
    TRY(subset_copy(job->comm, &scratch, subset_of_all(&validation->data->test, validation->key),
                    COMPARED_ROWS, &test));
    TRY(predict_parts(job, model, &test.matrix, &scratch, predictions));
    *gap = measure_gap(job->comm, model, &test.matrix, predictions);
    return STATUS_OK;
}

Status blend_choose(const Job *job, const Model *model, const Validation *validation,
                    Blend *blend) {
    const bool has_trees = model_has_trees(model), has_networks = model->members > 0;
    SCOPED_ARENA(scratch);
    ScoredRows rows = validation->all;
    const RowMatrix *cells = &rows.examples.matrix;
    double *predictions[2] = {0}, losses[SHARES], share = has_networks, discord = 0, doubt = 0;
    TRY(holdout_copy(job->comm, &scratch, &validation->all.examples, INT64_MAX, &rows.examples));
    TRY(masker_blank(validation->masker, validation->key, &rows.examples, cells->values));
    TRY(predict_parts(job, model, cells, &scratch, predictions));
    measure_losses(job->comm, &model->target, &rows, predictions, losses);
    if (has_trees && has_networks) {
        const double usual = measure_gap(job->comm, model, cells, predictions).whole;
        PartsGap on_test;
        TRY(measure_test_gap(job, model, validation, &on_test));
        share = likely_share(&model->target, losses,
                             validation->is_held_out ? (double)cells->rows.total : 0);
        if (on_test.trusted > usual)
            share =
                share_in_doubt(share, losses[0], losses[SHARES - 1], 1 - usual / on_test.trusted);
        // A few held-out clusters may hardly vary, but a standardised target does.
        const double unit = target_has_classes(&model->target) ? rows.constant_loss : 1;
        discord = (on_test.trusted - usual) / fmax(unit, least_unit);
        doubt = fmax(on_test.whole - usual, 0) / 4;
    }
    const int step = (int)lround(share * (SHARES - 1));
    *blend = (Blend){.network_share = step / (SHARES - 1.0),
                     .loss = losses[step],
                     .of_trees = has_trees ? losses[0] : NAN,
                     .of_networks = has_networks ? losses[SHARES - 1] : NAN,
                     .discord = discord,
                     .doubt = doubt};
    return STATUS_OK;
}
