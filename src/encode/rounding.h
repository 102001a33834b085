// Two tables that hold the same values to different precision, such as 0.1 and its float32, or
// 0.33 and 0.3333. A learner could tell them apart by that alone.
#pragma once

#include "encode/sketch.h"

typedef struct {
    double steps; // to a unit, at which the tables' repeated values agree; 0 if they do already
    bool loses_digits; // some values move by enough to matter
} Rounding;

// Local.
Rounding find_rounding(const Sketch columns[2], bool may_lose_digits);

static inline double round_to_steps(double value, double steps) {
    return fabs(value * steps) < 0x1p52 ? nearbyint(value * steps) / steps + 0.0 : value;
}
