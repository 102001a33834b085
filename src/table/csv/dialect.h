// How a text file is laid out.
#pragma once

#include "table/csv/records.h"
#include "table/reader.h"

typedef struct {
    int count;
    const Span *cells; // trimmed
} HeaderLine;

typedef struct {
    Separator separator;
    int64_t data_offset;
    int field_count, fewest_fields; // further fields must be empty
    int64_t title_lines;            // those that were skipped without being asked for
    int repeat_count;
    HeaderLine *repeats; // lines that are not rows wherever they stand, as in files joined by cat
} Dialect;

// Local. Also makes the table's columns, one for each field, and names them if there is a header.
Status dialect_detect(Table *table, Stream *stream, Dialect *dialect);

// Whether the current record repeats a line of the header.
bool dialect_is_header(const Dialect *dialect, const Records *records);
