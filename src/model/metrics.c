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

static void add_regression(Comm comm, Outcomes outcomes, double rows, json_t *metrics) {
    double total = 0, sums[3] = {0};
    for (int64_t i = 0; i < outcomes.count; i++)
        total += isnan(outcomes.truth[i]) ? 0 : outcomes.truth[i];
    const double mean = comm_sum(comm, total) / rows;
    for (int64_t i = 0; i < outcomes.count; i++) {
        if (isnan(outcomes.truth[i]))
            continue;
        sums[0] += square(outcomes.predictions[i] - outcomes.truth[i]);
        sums[1] += fabs(outcomes.predictions[i] - outcomes.truth[i]);
        sums[2] += square(outcomes.truth[i] - mean);
    }
    comm_reduce_all(comm, sums, 3, MPI_DOUBLE, MPI_SUM);
    json_object_set_new(metrics, "mse", json_number(sums[0] / rows));
    json_object_set_new(metrics, "rmse", json_number(sqrt(sums[0] / rows)));
    json_object_set_new(metrics, "mae", json_number(sums[1] / rows));
    json_object_set_new(metrics, "r2", json_number(1 - sums[0] / sums[2]));
}

static void add_classification(Comm comm, Outcomes outcomes, int classes, double rows,
                               json_t *metrics) {
    enum { RIGHT, LOSS, UNKNOWN, SUMS };
    double sums[SUMS] = {0};
    for (int64_t i = 0; i < outcomes.count; i++) {
        const double *probabilities = outcomes.predictions + i * classes;
        sums[UNKNOWN] += outcomes.truth[i] == UNKNOWN_CLASS;
        if (outcomes.truth[i] >= 0) {
            sums[RIGHT] += likeliest_class(probabilities, classes) == outcomes.truth[i];
            sums[LOSS] -= log(fmax(probabilities[(int)outcomes.truth[i]], min_probability));
        }
    }
    comm_reduce_all(comm, sums, SUMS, MPI_DOUBLE, MPI_SUM);
    json_object_set_new(metrics, "accuracy", json_number(sums[RIGHT] / rows));
    json_object_set_new(metrics, "log_loss", json_number(sums[LOSS] / (rows - sums[UNKNOWN])));
    if (sums[UNKNOWN] > 0)
        json_object_set_new(metrics, "unknown_class_rows", json_integer((json_int_t)sums[UNKNOWN]));
}

typedef struct {
    double *values;
    int64_t count;
} Scores;

static void collect_sorted(Outcomes outcomes, int label, Scores *scores) {
    for (int64_t i = 0; i < outcomes.count; i++)
        if (outcomes.truth[i] == label)
            scores->values[scores->count++] = outcomes.predictions[2 * i + 1];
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
static Status add_auc(Comm comm, Outcomes outcomes, json_t *metrics) {
    SCOPED_ARENA(scratch);
    const int64_t max = (int64_t)comm_max(comm, (double)outcomes.count);
    Scores negatives = {ARENA_ARRAY(&scratch, double, outcomes.count)};
    Scores positives = {ARENA_ARRAY(&scratch, double, outcomes.count)};
    double *visiting = ARENA_ARRAY(&scratch, double, max);
    TRY(comm_agree(comm, arena_status(&scratch)));
    collect_sorted(outcomes, 0, &negatives);
    collect_sorted(outcomes, 1, &positives);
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
    json_object_set_new(metrics, "auc", json_number(pairs));
    return STATUS_OK;
}

Status metrics_add(Comm comm, const Target *target, Outcomes outcomes, json_t *metrics) {
    int64_t rows = 0;
    for (int64_t i = 0; i < outcomes.count; i++)
        rows += !isnan(outcomes.truth[i]);
    rows = comm_sum_i64(comm, rows);
    json_object_set_new(metrics, "rows", json_integer(rows));
    if (rows == 0)
        return STATUS_OK;
    if (target_has_classes(target))
        add_classification(comm, outcomes, target->classes.count, (double)rows, metrics);
    else
        add_regression(comm, outcomes, (double)rows, metrics);
    return target->classes.count == 2 ? add_auc(comm, outcomes, metrics) : STATUS_OK;
}
