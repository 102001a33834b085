// A model's metrics on some rows: what they are, and what they should be if each row's outcomes
// have given means. The functions are collective, and give the same bits on any ranks.
#pragma once

#include "base/text.h"
#include "monitor/scored.h"

// The last is not reported, but shows a change in the label: the share of one class, or the mean
// error. With several classes, the four from the AUC on are means over the classes.
typedef enum {
    WATCHED_ACCURACY,
    WATCHED_AUC,
    WATCHED_F1,
    WATCHED_PRECISION,
    WATCHED_RECALL,
    WATCHED_LOG_LOSS,
    WATCHED_RMSE,
    WATCHED_MAE,
    WATCHED_MEAN,
    WATCHED_COUNT
} Watched;

static inline ShortText watched_key(Watched metric) {
    return text_choice("accuracy|auc|f1|precision|recall|log_loss|rmse|mae", metric);
}

static inline ShortText watched_title(Watched metric) {
    return text_choice("accuracy|AUC|F1|precision|recall|log loss|RMSE|MAE", metric);
}

static inline bool watched_is_loss(Watched metric) {
    return metric >= WATCHED_LOG_LOSS && metric <= WATCHED_MAE;
}

// Those that are reported go from the first up to the end.
static inline Watched first_watched(const Scoring *scoring) {
    return scoring->classes > 0 ? WATCHED_ACCURACY : WATCHED_RMSE;
}

static inline Watched end_watched(const Scoring *scoring) {
    return scoring->classes > 0 ? WATCHED_RMSE : WATCHED_MEAN;
}

// NaN where a metric is not defined. Errors are in the scoring's unit, and the RMSE is squared.
typedef struct {
    double rows;
    double of[WATCHED_COUNT], variances[WATCHED_COUNT]; // the second from the labels' own noise
} MetricValues;

// Of the rows that have a label.
Status metrics_realised(Comm comm, const ScoredTable *table, MetricValues *values);

typedef struct {
    const float *means; // [rows][outcome_count]
    bool only_labelled;
    // Of a regression: an outcome's variance over its squared mean, or for the error itself over
    // its mean square.
    const double *dispersions;
} ExpectedOutcomes;

Status metrics_expected(Comm comm, const ScoredTable *table, ExpectedOutcomes expected,
                        MetricValues *values);
