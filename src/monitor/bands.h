// The intervals of a window's metrics, and once its labels have arrived, whether they follow from
// the rows as they did in the reference. Everything here is local.
#pragma once

#include "monitor/forecast.h"

// With more of its rows strange, a window's labels cannot be held against its forecast.
static const double MAX_STRANGE_SHARE = 0.25;

// Variances among the reference's windows, which for a loss are of its logarithm.
typedef struct {
    int windows;                     // that have labels
    double variances[WATCHED_COUNT]; // of the realised values, beyond their noise
    double swings[WATCHED_COUNT];    // of the forecasts
} Shocks;

Shocks shocks_measure(const MetricValues *reference, const WindowOutlook *outlooks, int count);

// In the user's units. NaN where one is not defined.
typedef struct {
    double forecast, low, high, realised;
} Band;

typedef enum { LABEL_UNKNOWN, LABEL_AS_BEFORE, LABEL_CHANGED } LabelFinding;

#define CAUSE_NAMES "none|features|label"
typedef enum { CAUSE_NONE, CAUSE_FEATURES, CAUSE_LABEL } Cause;

typedef struct {
    int64_t scored, labelled;
    double strange;
    Band bands[WATCHED_MEAN];
    LabelFinding label;
    Cause cause;
    Watched sign; // the metric that shows the cause best
} WindowMetrics;

WindowMetrics bands_conclude(const Forecaster *forecaster, const Shocks *shocks,
                             const WindowOutlook *outlook);

// From how MetricValues has it.
double metric_in_units(const Scoring *scoring, Watched metric, double value);
