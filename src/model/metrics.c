#include "model/metrics.h"

#include "base/order.h"
#include "store/json.h"

#include <math.h>

// Probabilities are float32, so smaller ones cannot be told from 0 on the far side of 1 − p.
static const double min_probability = 0x1p-24;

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
            sums[LOSS] -= log(fmax(probabilities[(int)given.truth[i]], min_probability));
        }
    }
    comm_reduce_all(comm, sums, SUMS, MPI_DOUBLE, MPI_SUM);
    metrics->of[METRIC_ACCURACY] = sums[RIGHT] / rows;
    metrics->of[METRIC_LOG_LOSS] = sums[LOSS] / (rows - sums[UNKNOWN]);
    metrics->unknown_class_rows = (int64_t)sums[UNKNOWN];
}

typedef struct {
    double *values;
    int64_t count;
} Scores;

static void collect_sorted(Predictions given, int label, Scores *scores) {
    for (int64_t i = 0; i < given.count; i++)
        if (given.truth[i] == label)
            scores->values[scores->count++] = given.predictions[2 * i + 1];
    sort_values(scores->values, scores->count);
}

// Pairs in which the positive scores higher, with ties as halves.
static double pairs_in_order(Scores positives, Scores negatives) {
    double pairs = 0;
    for (int64_t i = 0, below = 0, not_above = 0; i < positives.count; i++) {
        while (below < negatives.count && negatives.values[below] < positives.values[i])
            below++;
        while (not_above < negatives.count && negatives.values[not_above] <= positives.values[i])
            not_above++;
        pairs += (double)(below + not_above) / 2;
    }
    return pairs;
}

// Exact: each rank's positives are shown in turn to every rank's negatives.
static Status score_ranking(Comm comm, Predictions given, Metrics *metrics) {
    SCOPED_ARENA(scratch);
    const int64_t max_count = (int64_t)comm_max(comm, (double)given.count);
    Scores negatives = {.values = ARENA_ARRAY(&scratch, double, given.count)};
    Scores positives = {.values = ARENA_ARRAY(&scratch, double, given.count)};
    double *visiting = ARENA_ARRAY(&scratch, double, max_count);
    TRY(comm_agree(comm, arena_status(&scratch)));
    collect_sorted(given, 0, &negatives);
    collect_sorted(given, 1, &positives);
    double pairs = 0;
    for (int rank = 0; rank < comm.size; rank++) {
        Scores shown = {rank == comm.rank ? positives.values : visiting, positives.count};
        comm_broadcast(comm, &shown.count, sizeof shown.count, rank);
        comm_broadcast(comm, shown.values, shown.count * (int64_t)sizeof(double), rank);
        pairs += pairs_in_order(shown, negatives);
    }
    pairs = comm_sum(comm, pairs);
    pairs /= comm_sum(comm, (double)positives.count);
    pairs /= comm_sum(comm, (double)negatives.count);
    metrics->of[METRIC_AUC] = pairs;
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
    return target->classes.count == 2 ? score_ranking(comm, given, metrics) : STATUS_OK;
}

json_t *metrics_to_json(const Metrics *metrics) {
    const double *of = metrics->of;
    json_t *json = json_pack("{s:I}", "rows", (json_int_t)metrics->rows);
    if (metrics->rows > 0 && metrics->classes == 0)
        json_object_update_new(
            json, json_pack("{s:o, s:o, s:o, s:o}", "mse", json_number(of[METRIC_MSE]), "rmse",
                            json_number(of[METRIC_RMSE]), "mae", json_number(of[METRIC_MAE]), "r2",
                            json_number(of[METRIC_R2])));
    if (metrics->rows == 0 || metrics->classes == 0)
        return json;
    json_object_set_new(json, "accuracy", json_number(of[METRIC_ACCURACY]));
    json_object_set_new(json, "log_loss", json_number(of[METRIC_LOG_LOSS]));
    if (metrics->unknown_class_rows > 0)
        json_object_set_new(json, "unknown_class_rows", json_integer(metrics->unknown_class_rows));
    if (metrics->classes == 2)
        json_object_set_new(json, "auc", json_number(of[METRIC_AUC]));
    return json;
}
