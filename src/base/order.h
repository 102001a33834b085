// Sorting and selecting numbers. None may be NaN.
#pragma once

#include <stdint.h>

void sort_values(double *values, int64_t count);

// Leaves each value once, in order, and returns their number.
int64_t sort_distinct(double *values, int64_t count);

// The value that sorting would put at `position`, in linear time. Reorders the values.
double select_value(double *values, int count, int position);
