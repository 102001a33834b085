// What is done to a column's numbers as they are read, before anything is computed from them.
#pragma once

#include "encode/fill_values.h"
#include "table/scan.h"

// Zeroed, nothing is.
typedef struct {
    int fill_count;
    const double *fills; // these are missing
    double steps;        // to a unit, if values are rounded
} Cleaning;

static inline bool cleans(const Cleaning *cleaning) {
    return cleaning->fill_count > 0 || cleaning->steps > 0;
}

// Local. Cleans the scan's chunk. `cleanings` has one for each of its numbers, or is NULL.
void clean_chunk(const Cleaning *cleanings, Scan *scan);

// Local. Whether the table's --not-na lists this number.
bool is_real_number(const Table *table, double value);
