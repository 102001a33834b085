// Tells a few wild values that are not taken as missing from a column's own tail.
#pragma once

#include "encode/profile.h"

// The values that are not wild.
typedef struct {
    double low, high; // the fences, in the column's own units
    Moments moments;  // of the values between them, as estimated from the sample and the extremes
} Bulk;

// Local. Whether wild values dominate `all`, the moments of a column over these sketches' tables.
bool find_bulk(const Sketch columns[2], Moments all, Bulk *bulk);
