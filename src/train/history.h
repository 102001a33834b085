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

// Collective.
Status history_keep(Job *job, History *history);

// {"task": {"step": [...], "loss": [...]}, ...} for the curves that have points. The masker counts
// its own steps. The caller owns the result.
json_t *history_to_json(const History *history, int64_t steps, int64_t masker_steps);
