// Whether a window is unlike the reference's own windows. The rows of a window share its accidents,
// so chance alone is the wrong yardstick. Everything here is local.
#pragma once

#include "monitor/gauges.h"

// A smaller window is not judged. With fewer windows in the reference, no rank has a p of 0.05.
enum { MIN_WINDOW_ROWS = 10, MIN_RANKED_WINDOWS = 19, LEADING_COLUMNS = 5 };

// An alarm that does not rest on ranks also needs a gauge of this size.
static const double ALARM_LEVEL = 0.05, MIN_ALARM_SIZE = 0.1;

typedef struct {
    double swing;         // what the reference's windows add to a gauge's chance, on average
    double mean, squares; // of their cube-rooted ratios to that sum, and Σ (ratio − mean)²
} UsualGauge;

typedef struct {
    int windows, gauge_count;
    UsualGauge *gauges;
    double *surprises; // [windows] the largest of each, against the others
} Yardstick;

// From gauges[windows][gauge_count], each window against the rest of the reference. Check
// arena_status afterwards.
Yardstick yardstick_create(const Gauge *gauges, int windows, int gauge_count, Arena *arena);

static inline bool yardstick_ranks(const Yardstick *yardstick) {
    return yardstick->windows >= MIN_RANKED_WINDOWS;
}

typedef struct {
    int32_t column;
    GaugeKind kind;
    bool has_alarm;
    double p_value, size;
} LeadingColumn;

// A p-value allows for all the gauges. It is NaN for a window that is too small.
typedef struct {
    bool has_alarm;
    int32_t leading_count;
    double p_value, mmd2;
    LeadingColumn leading[LEADING_COLUMNS]; // the most unusual first
} WindowShift;

// How unusual a column is in a window, in deviations.
typedef struct {
    float surprise;
    bool has_alarm;
} ColumnMark;

// Also fills a mark for each column.
WindowShift alarm_judge(const Yardstick *yardstick, double rows, const Gauge *gauges,
                        ColumnMark *marks);
