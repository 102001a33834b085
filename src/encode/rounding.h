// Two tables that hold the same values to different precision, such as 0.1 and its float32, or
// 0.33 and 0.3333. A learner could tell them apart by that alone.
#pragma once

#include "encode/sketch.h"

// Local. The steps to a unit at which the tables' repeated values agree, or 0 if they need no
// rounding. Unless it `may_lose_digits`, no value moves by enough to matter.
double find_rounding(const Sketch columns[2], bool may_lose_digits);

static inline double round_to_steps(double value, double steps) {
    return fabs(value * steps) < 0x1p52 ? nearbyint(value * steps) / steps + 0.0 : value;
}
