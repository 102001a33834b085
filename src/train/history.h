// Loss curves of a fixed size, however long the training.
#pragma once

#include "job/job.h"

enum { HISTORY_POINTS = 40 };

typedef enum {
    CURVE_TASK,
    CURVE_MMD2,
    CURVE_MASKER,
    CURVE_VALIDATION,
    CURVE_REFERENCE_TASK,
    CURVE_REFERENCE_VALIDATION,
    CURVE_COUNT
} Curve;

// Starts zeroed. A point is the mean over a run of steps, and over the members of an ensemble.
typedef struct {
    double sums[CURVE_COUNT][HISTORY_POINTS], counts[CURVE_COUNT][HISTORY_POINTS];
} History;

static inline int history_point(int64_t step, int64_t steps) {
    return (int)(step * HISTORY_POINTS / steps);
}

void history_add(History *history, Curve curve, int64_t step, int64_t steps, double value);

void history_merge(History *history, const History *other);

// Collective.
Status history_keep(Job *job, History *history);

// Trees have a curve too, which no History holds.
enum { CURVE_TREES = CURVE_COUNT, ALL_CURVES };

typedef struct {
    int count;
    int64_t steps[HISTORY_POINTS]; // at which each point ends; the masker counts its own
    double losses[HISTORY_POINTS];
} LossCurve;

void history_curves(const History *history, int64_t steps, int64_t masker_steps,
                    LossCurve curves[CURVE_COUNT]);

// {"task": {"step": [...], "loss": [...]}, ...} for the curves that have points. The caller owns
// the result.
json_t *curves_to_json(const LossCurve curves[ALL_CURVES]);
