// Random tables that every rank holds whole, beside its own share.
#pragma once

#include "support/parallel.h"
#include "support/reference.h"

#include "comm/partition.h"

static inline RowMatrix own_rows_of(float *whole, int64_t total, int width) {
    const RowRange rows = range_of_rank(world(), total);
    return (RowMatrix){.rows = rows, .width = width, .values = whole + rows.first * width};
}
