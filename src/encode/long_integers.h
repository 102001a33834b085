// Columns of integers that differ only in digits that a double lacks.
#pragma once

#include "encode/profile.h"

#include <math.h>

static inline bool is_origin(double value) {
    return fabs(value) >= 0x1p53 && fabs(value) < 1e30;
}

// Local. What to subtract from the numbers in a slot of the profile as they are read, or 0.
double choose_origin(const Column *column, const Profile *profile, int slot);
