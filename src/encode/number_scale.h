// How a column of numbers is kept as float32 cells.
#pragma once

#include "encode/wild_values.h"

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

// Local. Adds the fences to a scale that was made from the bulk.
void number_scale_fence(NumberScale *scale, const Bulk *bulk);
