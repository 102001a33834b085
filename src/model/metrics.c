#include "model/metrics.h"

#include "comm/sort.h"
#include "store/json.h"

#include <math.h>

int likeliest_class(const double *probabilities, int classes) {
    int best = 0;
    for (int k = 1; k < classes; k++)
        if (probabilities[k] > probabilities[best])
            best = k;
    return best;
}

static void score_numbers(Comm comm, Predictions given, double rows, Metrics *metrics) {
    double total = 0, sums[3] = {0};
    for (int64_t i = 0; i < given.count; i++)
        total += isnan(given.truth[i]) ? 0 : given.truth[i];
    const double mean = comm_sum(comm, total) / rows;
    for (int64_t i = 0; i < given.count; i++) {
        if (isnan(given.truth[i]))
            continue;
        sums[0] += square(given.predictions[i] - given.truth[i]);
        sums[1] += fabs(given.predictions[i] - given.truth[i]);
        sums[2] += square(given.truth[i] - mean);
    }
    comm_reduce_all(comm, sums, 3, MPI_DOUBLE, MPI_SUM);
    metrics->of[METRIC_MSE] = sums[0] / rows;
    metrics->of[METRIC_RMSE] = sqrt(sums[0] / rows);
    metrics->of[METRIC_MAE] = sums[1] / rows;
    metrics->of[METRIC_R2] = 1 - sums[0] / sums[2];
}

static void score_classes(Comm comm, Predictions given, int classes, double rows,
                          Metrics *metrics) {
    enum { RIGHT, LOSS, UNKNOWN, SUMS };
    double sums[SUMS] = {0};
    for (int64_t i = 0; i < given.count; i++) {
        const double *probabilities = given.predictions + i * classes;
        sums[UNKNOWN] += given.truth[i] == UNKNOWN_CLASS;
        if (given.truth[i] >= 0) {
            sums[RIGHT] += likeliest_class(probabilities, classes) == given.truth[i];
            sums[LOSS] += class_loss(probabilities[(int)given.truth[i]]);
        }
    }
    comm_reduce_all(comm, sums, SUMS, MPI_DOUBLE, MPI_SUM);
    metrics->of[METRIC_ACCURACY] = sums[RIGHT] / rows;
    metrics->of[METRIC_LOG_LOSS] = sums[LOSS] / (rows - sums[UNKNOWN]);
    metrics->unknown_class_rows = (int64_t)sums[UNKNOWN];
}

Status metrics_auc(Comm comm, Predictions given, double *auc) {
    *auc = NAN;
    SCOPED_ARENA(scratch);
    Ties scores = {.of = ARENA_ARRAY(&scratch, Tie, given.count)};
    TRY(comm_agree(comm, arena_status(&scratch)));
    bool has_nan = false;
    for (int64_t i = 0; i < given.count; i++) {
        if (!(given.truth[i] >= 0))
            continue;
        has_nan |= isnan(given.predictions[2 * i + 1]);
        scores.of[scores.count++] = (Tie){.value = given.predictions[2 * i + 1],
                                          .counts = {given.truth[i] == 0, given.truth[i] == 1}};
    }
    if (comm_any(comm, has_nan))
        return STATUS_OK;
    TRY(sort_ties(comm, &scratch, &scores));
    int64_t before[2] = {0}, starts[3];
    for (int64_t i = 0; i < scores.count; i++)
        before[0] += scores.of[i].counts[0], before[1] += scores.of[i].counts[1];
    place_groups(comm, 2, before, starts);
    ExactSum pairs = {0};
    for (const Tie *tie = scores.of; tie < scores.of + scores.count; before[0] += tie++->counts[0])
        exact_sum_add(&pairs,
                      (double)tie->counts[1] * ((double)before[0] + (double)tie->counts[0] / 2));
    comm_sum_exact(comm, &pairs, 1);
    *auc = exact_sum_value(&pairs) / (double)(starts[2] - starts[1]) / (double)starts[1];
    return STATUS_OK;
}

Status metrics_measure(Comm comm, const Target *target, Predictions given, Metrics *metrics) {
    int64_t rows = 0;
    for (int64_t i = 0; i < given.count; i++)
        rows += !isnan(given.truth[i]);
    rows = comm_sum_i64(comm, rows);
    *metrics = (Metrics){.rows = rows, .classes = target->classes.count};
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        metrics->of[metric] = NAN;
    if (rows == 0)
        return STATUS_OK;
    if (target_has_classes(target))
        score_classes(comm, given, target->classes.count, (double)rows, metrics);
    else
        score_numbers(comm, given, (double)rows, metrics);
    return target->classes.count == 2 ? metrics_auc(comm, given, &metrics->of[METRIC_AUC])
                                      : STATUS_OK;
}

json_t *metrics_to_json(const Metrics *metrics) {
    static const char *const names[METRIC_COUNT] = {"rmse",     "mse", "mae",     "r2",
                                                    "accuracy", "auc", "log_loss"};
    json_t *json = json_pack("{s:I}", "rows", (json_int_t)metrics->rows);
    for (Metric metric = 0; metric < METRIC_COUNT && metrics->rows > 0; metric++)
        if (metric == METRIC_AUC ? metrics->classes == 2
                                 : (metric >= METRIC_ACCURACY) == (metrics->classes > 0))
            json_object_set_new(json, names[metric], json_number(metrics->of[metric]));
    if (metrics->unknown_class_rows > 0)
        json_object_set_new(json, "unknown_class_rows", json_integer(metrics->unknown_class_rows));
    return json;
}
