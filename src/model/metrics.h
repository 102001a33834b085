// How good predictions are.
#pragma once

#include "model/target.h"

// This rank's rows, as model_predict and target_read_truth give them.
typedef struct {
    int64_t count;
    const double *predictions, *truth;
} Outcomes;

// Collective. Adds "rows", the number with a label, and if there are any, "mse", "rmse", "mae" and
// "r2", or "accuracy", "log_loss" and for two classes "auc". A row of an unknown class is wrong for
// accuracy, counted in "unknown_class_rows", and left out of the rest.
Status metrics_add(Comm comm, const Target *target, Outcomes outcomes, json_t *metrics);

// The first of equals.
int likeliest_class(const double *probabilities, int classes);
