// What the reader of one format provides, and what it may use.
#pragma once

#include "table/cells/cell.h"
#include "table/scan.h"

// All but read_chunk may be NULL, and all but settle and share_rows are local. A reader knows only
// places (table/rows/left_out.h), so they are what a scan's first and end hold during read_chunk.
struct TableReader {
    Status (*read_chunk)(void *state, Scan *scan);
    void (*close)(void *state);
    Status (*settle)(Table *table, ColumnList columns, Pending pending);
    void (*locate_row)(const void *state, int64_t place, RowName *name);
    Status (*share_rows)(Table *table); // after table_places_to_scan has changed
};

typedef Status TableOpener(Comm comm, const char *path, const ReadOptions *options, Table *table);

// IEEE 754 binary16.
static inline double half_to_double(uint16_t bits) {
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const double size = exponent == 31  ? (fraction ? NAN : INFINITY)
                        : exponent == 0 ? ldexp(fraction, -24)
                                        : ldexp(1024 + fraction, exponent - 25);
    return bits & 0x8000 ? -size : size;
}

// Local. The start of every way to open a table.
Status table_begin(Comm comm, const char *path, const ReadOptions *options, Table *table);

// Local. Allocates numeric columns without names, within the limit on their number.
Status table_make_columns(Table *table, int64_t count);

// Local; check arena_status afterwards. Trims the name.
void table_name_column(Table *table, int column, Span name);

// Local. Makes the names UTF-8, numbers the unnamed columns, tells repeated names apart and finds
// an index column.
Status table_settle_names(Table *table);

// Local. Takes the sizes of an n, n × d, n × H × W or n × H × W × C array.
Status table_shape_as_array(Table *table, int rank, const int64_t *sizes);

// Collective. Adds what each rank has found, at places that count from its `first_place`, to the
// rows that are left out, and shares out the rest anew.
Status table_leave_out(Table *table, const RunList *found, int64_t first_place);

// Local. The places that a rank's scans may read.
RowRange table_places_to_scan(const Table *table, int rank);

// Collective. scan_begin for a reader's own use, which leaves pending columns as they are.
Status scan_begin_unsettled(const Table *table, ColumnList as_numbers, ColumnList as_texts,
                            Scan *scan);

// Local. Stores the text of a cell in whichever forms the scan wants; `row` counts in the chunk.
Status scan_put_cell(Scan *scan, int row, int column, Span cell);

// Local. Copies UTF-8 text to where it lasts as long as the chunk.
Status scan_keep_text(Scan *scan, Span text, const char **kept);

// Local. For a reader that scans another table: reads `count` rows, or as many as fit in a chunk
// and come before scan->end.
Status scan_read_rows(Scan *scan, int64_t first, int count);

// Collective, for TableReader. Reads the listed columns that wait for `pending`.
Status pending_settle(Table *table, ColumnList list, Pending pending);

// Collective. Ends the opening of a table with pending columns, by typing those that are in use.
Status pending_settle_used(Table *table);

// Local; check arena_status afterwards. Adds to the warning about how the table was read.
void table_remark(Table *table, const char *format, ...) PRINTF_LIKE(2);

// Local. Notes the state of a file that the table's cells come from; table_open does so for the one
// that it opens. Every scan ends with the check, which refuses a file that was written to since.
Status table_watch_file(Table *table, const char *path);
Status table_check_unchanged(const Table *table);
