// The error to expect of a model on the test table, and what the verdict needs beside it.
#pragma once

#include "model/target.h"

// Of the test rows. With more that are unmatched, the forecast is in doubt.
static const double MAX_UNMATCHED_SHARE = 0.25;

// Errors are in the metric of error_metric. Zeroed, there is no forecast.
typedef struct {
    bool is_measured;
    double forecast, low, high;
    double held_out;       // on the masked held-out rows as they are
    double constant;       // the forecast for a prediction that ignores the features
    double effective_rows; // of the held-out ones, under their weights
    double unmatched;      // the share of the test rows that have no held-out rows like them
    double blind;          // for classes: the error if the predictions had nothing to do with them
    // For each column, and 0 where they were not measured: the model's reliance on it, as in
    // reliance.h, and the share of the test rows that lie well beyond its training range.
    const double *reliance, *beyond;
    // The two columns whose values the test rows most often pair as no taught row does, or NULL.
    const char *new_pair[2];
    double new_pair_share;
    const char *novel_column; // whose new values widen the interval most, or NULL
} ExpectedError;

static inline const char *error_metric(const Target *target) {
    return target_has_classes(target) ? "log_loss" : "rmse";
}

static inline const char *error_title(const Target *target) {
    return target_has_classes(target) ? "log loss" : "RMSE";
}
