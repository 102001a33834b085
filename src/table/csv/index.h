// The pass that opens a text file. Each rank reads a range of its bytes, to check them, count the
// rows and see what the columns hold. Functions are collective unless they say otherwise.
#pragma once

#include "table/cells/evidence.h"
#include "table/csv/dialect.h"

typedef struct {
    int64_t place, offset;
} Mark;

// The state of a Table.
typedef struct {
    Dialect dialect;
    int *fields; // for each column
    Records records;
    int64_t start, limit;          // of this rank's bytes
    RowRange indexed;              // the places that start in those
    int64_t *marks, mark_capacity; // the offsets of some of them
    Mark home;                     // at or shortly before this rank's first row
    Mark tail;                     // before the table's last EDGE_ROWS rows, or zeroed
    // The first line of words with the wrong number of fields. It passes for a row until it is
    // known whether it is a note. The place is INT64_MAX if there is none.
    Mark misfit;
    bool may_have_empty_rows; // besides those of bare delimiters
    int64_t next_place;       // -1 when the records are elsewhere
} TextTable;

// Sets the table's rows, and pools the evidence, of which there is one for each field.
Status index_text(Table *table, Evidence *evidence);

// The same evidence, once more rows have been left out.
Status index_evidence_again(const Table *table, Evidence *evidence);

// Refuses the misfit, unless it and all below it have been left out.
Status index_check_misfit(const Table *table);

// For TableReader.share_rows.
Status index_find_homes(Table *table);

// Local. As in pandas, a line of nothing but blanks has no place, unless one is a no-break space.
static inline bool is_empty_line(const Records *records) {
    return records->count == 1 && records->quoted_count == 0 &&
           span_trim(records->fields[0]).length == 0 &&
           !memchr(records->fields[0].text, '\xa0', records->fields[0].length);
}
