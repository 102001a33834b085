// The steps of table_seek_extra_rows. All are collective, and add what they find to one rank's
// list.
#pragma once

#include "table/rows/extra_rows.h"
#include "table/rows/words.h"

#include <limits.h>

// Some of a table's columns, for a scan. An index of text comes on top of the counts. Times and
// booleans are among the numbers only if INT_MAX of those are asked for.
typedef struct {
    ColumnList numbers, texts;
} Probes;

// A column that the job does not use is read only after the others have raised a suspicion.
typedef enum { USED_COLUMNS, UNUSED_COLUMNS, ALL_COLUMNS } ColumnsInUse;

Status probes_choose(const Table *table, ColumnsInUse use, int numbers, int texts, Arena *arena,
                     Probes *probes);

enum { EDGE_NUMBERS = 2 };

// What the probed cells of a row hold. Its lead is the first of them that is not missing.
typedef struct {
    int64_t place;
    uint64_t lead_hash, label_hash;
    double numbers[EDGE_NUMBERS];
    int filled, values; // cells beside the index, and those of them that are numbers or times
    int text_bytes;
    int lead_column;
    bool lead_is_word, lead_is_value, lead_is_name; // a name starts with no digit, and is not short
    NoteSign sign;                                  // of the lead
    RowLabel label;                                 // the strongest of any cell
} EdgeRow;

// The rows at one end of a table, from the outermost inward, on every rank.
typedef struct {
    int count;
    EdgeRow rows[EDGE_ROWS];
} Edge;

Status edge_read(const Table *table, Probes probes, bool is_end, Edge *edge);

// The rows in which all of these columns are missing.
Status count_rows_without(const Table *table, Probes probes, int64_t *count);

// Only places before `limit` are taken.
Status find_empty_rows(const Table *table, int64_t limit, RunList *found);

// These read more than the edges that they are given only if those raise a suspicion.
Status find_notes(const Table *table, const Edge *end, int64_t first_misfit, RunList *found);
Status find_totals(const Table *table, const Edge *start, const Edge *end, RunList *found);
