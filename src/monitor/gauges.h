// How far a window's profile lies from the reference's. Everything here is local.
#pragma once

#include "monitor/profile.h"

// A column's values may move, crowd into a few bins or into one, go missing, or stop going with its
// partner's. Each has a gauge, and after those of all columns comes one for the rows as a whole,
// which is MMD².
typedef enum {
    GAUGE_MOVE,
    GAUGE_CROWDING,
    GAUGE_STICKING,
    GAUGE_MISSING,
    GAUGE_PAIRING,
    GAUGE_KINDS
} GaugeKind;

static inline ShortText change_name(GaugeKind kind) {
    return text_choice("values|values|values|missing|pairing", kind);
}

static inline int gauge_count(const Profiler *profiler) {
    return GAUGE_KINDS * profiler->encoder->source_count + 1;
}

typedef struct {
    float value;
    float chance, dof; // its mean for independent rows without a shift, and its χ² shape then
    float size; // from 0 to 1: Kolmogorov's distance, total variation, half a correlation, or MMD
} Gauge;

// Fills gauge_count of them.
void gauges_measure(const Profiler *profiler, const RowProfile *window, const RowProfile *reference,
                    Gauge *gauges);

// Whether a column has all but come apart from its partner, although one of the two has not moved.
bool column_is_unpaired(const Profiler *profiler, const RowProfile *reference, const Gauge *gauges,
                        int column);

// Whether nearly all of a window's cells share a bin that the reference's do not.
bool column_is_stuck(const RowProfile *window, const RowProfile *reference, int column);
