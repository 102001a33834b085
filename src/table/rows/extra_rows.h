// Finds the rows that only their cells show not to be data: those with every cell missing, notes
// under the table, and totals.
#pragma once

#include "table/reader.h"

// The rows at each end of a table that are looked at.
enum { EDGE_ROWS = 48 };

typedef struct {
    bool has_no_empty_rows; // as far as the reader can tell
    // The place of the first line of text with the wrong number of fields, or INT64_MAX.
    int64_t first_misfit;
    Status (*retype)(Table *table); // collective; decides the types again without what is left out
} ExtraRowSearch;

// Collective. Leaves them out. `search` is NULL unless the table is delimited text.
Status table_seek_extra_rows(Table *table, const ExtraRowSearch *search);

// Local. Makes a column that is stored as text as it was before its type was decided.
static inline void column_forget_type(Column *column) {
    column->type = COLUMN_TEXT;
    column->style = (CellStyle){0};
    column->known = NULL;
    column->first_word = column->problem = column->remark = NULL;
}
