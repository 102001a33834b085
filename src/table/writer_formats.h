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

// To add one, define it in the format's folder, declare it here and give it a row in writer.c.
struct WriterFormat {
    const char *ending;                   // of the paths that get it
    Status (*begin)(TableWriter *writer); // makes writer->state
    // Local. The rows start at writer->next_row. A failure waits for the end of the part.
    void (*add)(TableWriter *writer, int64_t count, const Cells *cells);
    Status (*end_part)(TableWriter *writer);
    Status (*commit)(TableWriter *writer);
    void (*discard)(void *state); // local; also after a commit
    // Local, and optional: the same as `add` for the row-major values of a plan `as_matrix`.
    void (*add_matrix)(TableWriter *writer, int64_t count, const void *values);
};

extern const WriterFormat csv_writer, hdf5_writer, parquet_writer;
