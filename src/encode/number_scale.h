// How a column of numbers is kept as float32 cells.
#pragma once

#include "encode/profile.h"

#include <math.h>

// A cell is (value − centre) / scale. Where a few wild values would set those two, they are taken
// from the other values, and past a fence a cell grows only as a logarithm. So the cells keep the
// values' order and their digits, and none is far from the rest.
typedef struct {
    double centre, scale;
    double low, high; // the fences, as cells; infinite for a column without wild values
    double knee;      // the distance past a fence at which the logarithm takes over
} NumberScale;

static inline NumberScale number_scale_plain(double centre, double scale) {
    return (NumberScale){centre, scale, .low = -INFINITY, .high = INFINITY, .knee = 1};
}

static inline bool has_fences(const NumberScale *scale) {
    return isfinite(scale->low);
}

// NaN stays NaN in both.
float cell_of_number(const NumberScale *scale, double value);
double number_of_cell(const NumberScale *scale, double cell);

// The values that are not wild.
typedef struct {
    double low, high; // the fences, in the column's own units
    Moments moments;  // of the sampled values between them
} Bulk;

// Local. Whether wild values dominate `all`, the moments of a column. `sample` has some of its
// values, which are not NaN, and is reordered.
bool find_bulk(Moments all, double *sample, int count, Bulk *bulk);

// Local. Adds the fences to a scale that was made from the bulk.
void number_scale_fence(NumberScale *scale, const Bulk *bulk);
