// How the table that a model was made from was read. New rows are read in the same way, so that
// what a cell means does not depend on the other rows of its file. Every function is local.
#pragma once

#include "table/table.h"
#include "text/span.h"

struct KnownColumn {
    const char *name;
    ColumnType type;
    CellStyle style;
    const char *subheading; // may be NULL
    unsigned real_words;    // as in MissingWords
};

struct Reading {
    int count;
    KnownColumn *columns; // sorted by name
    bool has_names;
    int width;      // of a table without names; 0 if it had them, or if that is not known
    char delimiter; // 0 unless the table was delimited text
    bool is_delimiter_given;
    int header_lines;
    Names missing_words, real_words;
    const char *encoding, *id; // may be NULL
};

// Records the listed columns, with copies of every text in `arena`.
Status reading_record(const Table *table, const int *columns, int count, Arena *arena,
                      Reading *reading);

// For a reading whose columns were filled in by hand.
void reading_sort(Reading *reading);

// NULL for a column that it lacks, or for no reading. The name is matched as by table_find.
const KnownColumn *reading_find(const Reading *reading, Span name);

// The same for a column that is named by its position.
const KnownColumn *reading_at(const Reading *reading, int position);

// NULL when memory runs out. The caller owns the result.
json_t *reading_to_json(const Reading *reading);

// False for anything that reading_to_json could not have written; check arena_status too.
bool reading_from_json(const json_t *json, Arena *arena, Reading *reading);

// Local; check the table's arena afterwards. Gives the column a problem if it and the one that it
// must match, which has this style, are fiscal quarters and their text.
void column_check_periods(Table *table, Column *column, CellStyle other);
