// Tells a few wild values, such as a slip or a code for a missing cell, from a column's own tail.
#pragma once

#include "encode/profile.h"

// The values that are not wild.
typedef struct {
    double low, high; // the fences, in the column's own units
    Moments moments;  // of the values between them, as estimated from the sample and the extremes
} Bulk;

// Local. Whether wild values dominate `all`, the moments of a column over the tables of these
// profiles, among whose numbers it has this slot.
bool find_bulk(const Profile *profiles, int profile_count, int slot, Moments all, Bulk *bulk);
