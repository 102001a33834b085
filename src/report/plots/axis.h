// From values to places along an axis, and the round values at which it is labelled.
#pragma once

#include "base/text.h"

// Times are seconds since 1970, or since midnight.
typedef enum { AXIS_NUMBER, AXIS_PERCENT, AXIS_TIME, AXIS_LOG } AxisKind;

typedef struct {
    AxisKind kind;
    double low, high;
    const char *title; // markup, or NULL
} Axis;

// An axis of no length yet, for axis_include.
Axis axis_empty(AxisKind kind, const char *title);

// Ignores a value that the axis cannot show.
void axis_include(Axis *axis, double value);

// Leaves a margin beyond each end that is not 0, and gives a length to an axis that has none.
void axis_pad(Axis *axis);

// From 0 at the low end to 100 at the high one. Values beyond them are put at the ends.
double axis_place(const Axis *axis, double value);

enum { MAX_TICKS = 7 };

typedef struct {
    int count, longest_label;
    double values[MAX_TICKS];
    ShortText labels[MAX_TICKS];
} Ticks;

// As many as fit side by side in `room` characters, and at least one.
Ticks axis_ticks(const Axis *axis, int room);

// With the digits that tell apart values `step` apart.
ShortText axis_label(const Axis *axis, double value, double step);
