// What table/writer.h asks of each format.
#pragma once

#include "table/writer.h"

// The address of a column's cell.
static inline const void *cell_at(const OutputColumn *column, Cells cells, int64_t row) {
    const int64_t size = column->type == CELL_FLOAT  ? sizeof(float)
                         : column->type == CELL_TEXT ? sizeof(char *)
                                                     : sizeof(double);
    return (const char *)cells.values + row * max_i64(cells.stride, 1) * size;
}

// Bytes of a cell in HDF5.
static inline int64_t stored_size(const OutputColumn *column) {
    return column->type == CELL_TEXT    ? max_i64(column->longest, 1)
           : column->type == CELL_FLOAT ? 4
                                        : 8;
}

Status hdf5_begin(TableWriter *writer);
void hdf5_add(TableWriter *writer, int64_t count, const Cells *cells);

Status csv_begin(TableWriter *writer);
void csv_add(TableWriter *writer, int64_t count, const Cells *cells);
Status csv_end_part(TableWriter *writer);
Status csv_commit(TableWriter *writer);
void csv_discard(CsvWriter *csv);
