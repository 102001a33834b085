// How good predictions are.
#pragma once

#include "model/target.h"

// This rank's rows, as model_predict and target_read_truth give them.
typedef struct {
    int64_t count;
    const double *predictions, *truth;
} Predictions;

typedef enum {
    METRIC_RMSE,
    METRIC_MSE,
    METRIC_MAE,
    METRIC_R2,
    METRIC_ACCURACY,
    METRIC_AUC, // for two classes
    METRIC_LOG_LOSS,
    METRIC_COUNT
} Metric;

// A row of an unknown class is wrong for accuracy, and left out of the other metrics.
typedef struct {
    int64_t rows, unknown_class_rows; // with a label
    int classes;
    double of[METRIC_COUNT]; // NaN where one does not apply
} Metrics;

// Collective.
Status metrics_measure(Comm comm, const Target *target, Predictions given, Metrics *metrics);

// Collective. For two classes: the share of pairs in which the second scores higher, with ties as
// halves.
Status metrics_auc(Comm comm, Predictions given, double *auc);

// The metrics that apply, or "rows" alone when it is 0. The caller owns the result.
json_t *metrics_to_json(const Metrics *metrics);

// The first of equals.
int likeliest_class(const double *probabilities, int classes);
