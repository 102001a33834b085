// The CSV half of table/writer.h.
#pragma once

#include "table/writer.h"

// The address of a column's cell.
static inline const void *cell_at(const OutputColumn *column, Cells cells, int64_t row) {
    const int64_t size = column->type == CELL_FLOAT  ? sizeof(float)
                         : column->type == CELL_TEXT ? sizeof(char *)
                                                     : sizeof(double);
    return (const char *)cells.values + row * max_i64(cells.stride, 1) * size;
}

Status csv_begin(TableWriter *writer);
void csv_add(TableWriter *writer, int64_t count, const Cells *cells);
Status csv_end_part(TableWriter *writer);
Status csv_commit(TableWriter *writer);
void csv_discard(CsvWriter *csv);
