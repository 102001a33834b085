// Numbers that stand for no measurement: a code for a missing cell, such as −9999, or a slip.
#pragma once

#include "encode/sketch.h"

enum { MAX_FILL_VALUES = 16, FILL_REPEATED = 3 };

typedef enum {
    FILL_SLIP,  // a cell or two, much further out than the column's tail could reach
    FILL_CODE,  // a usual code, far from all other values
    FILL_STRAY, // no usual code, but often there, and far from all other values
    FILL_LIKELY, // a usual code that only stands apart: 9 after a scale of 1 to 5, or −1 in amounts
    FILL_ZERO,   // zeros, where the other values keep well above zero
} FillKind;

typedef struct {
    Tallied found;
    FillKind kind;
    double reach; // its distance from the other values, in their ranges
} FillValue;

typedef struct {
    int count;
    FillValue of[MAX_FILL_VALUES];
} FillValues;

// Whether it is spelled like a code, wherever it lies: 99, −999.9, 8888, 32767, 10²⁰, 9999-12-31.
bool looks_like_code(double value, bool is_time);

// A cheap test of a column's least or greatest value. Without it, only a slip can be a fill value.
bool may_end_in_code(double end, bool is_time);

// The same for any other value, in a table's sample.
bool may_end_in_stray(Sketch column);

// Local.
FillValues find_fill_values(const Tally *tally, bool is_time);

// A cell of a new row is a code if it looks like one and lies this far outside the fitted range.
static inline double code_distance(double min, double max) {
    return 4 * fmax(max - min, 1);
}
