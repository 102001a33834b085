// What the reader of one format provides, and what it may use.
#pragma once

#include "table/cells/cell.h"
#include "table/scan.h"

// Both are local.
struct TableReader {
    Status (*read_chunk)(void *state, Scan *scan);
    void (*close)(void *state); // may be NULL
};

// Local. The start of every way to open a table.
Status table_begin(Comm comm, const char *path, const ReadOptions *options, Table *table);

// Local. Allocates numeric columns without names, within the limit on their number.
Status table_make_columns(Table *table, int64_t count);

// Local; check arena_status afterwards. Trims the name and makes it UTF-8.
void table_name_column(Table *table, int column, Span name);

// Local. Numbers the unnamed columns, tells repeated names apart and finds an index column.
Status table_settle_names(Table *table);

// Local. Takes the sizes of an n, n × d, n × H × W or n × H × W × C array.
Status table_shape_as_array(Table *table, int rank, const int64_t *sizes);

// Local. Stores the text of a cell in whichever forms the scan wants; `row` counts in the chunk.
Status scan_put_cell(Scan *scan, int row, int column, Span cell);
