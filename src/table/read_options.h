// What a caller may say about a table before it is opened.
#pragma once

#include "base/text.h"

typedef enum { HEADER_AUTO, HEADER_YES, HEADER_NO } HeaderChoice;
typedef enum { DECIMAL_AUTO, DECIMAL_POINT, DECIMAL_COMMA } DecimalMark;
typedef enum { DATES_AUTO, DATES_DAY_FIRST, DATES_MONTH_FIRST } DateOrder;
typedef enum { ORDER_AUTO, ORDER_BYTES, ORDER_NATURAL } PartOrder;
typedef enum { ROWS_AUTO, ROWS_SKIP, ROWS_KEEP } RowsChoice;

// The columns that a job means to read. It only saves work: any other can still be read. The names
// need last only until the table is open.
typedef struct {
    Names features; // none stands for all
    Names dropped;
    Names others; // read even if they are dropped or no features; a name may be NULL
} ColumnUse;

// What is known of a file that is one part of a table.
typedef struct {
    int64_t rows, bytes; // from an earlier opening, or 0; the bytes are those after gzip is undone
    int64_t first_row;   // no scan starts before it
} PartFacts;

typedef struct Reading Reading;

// What settles an ambiguous file. Zeroed, everything is detected.
typedef struct {
    char delimiter;       // ' ' is any run of blanks
    const char *encoding; // of text that is not UTF-8, by iconv's name; may be NULL
    HeaderChoice header;
    DecimalMark decimal;
    DateOrder date_order;
    RowsChoice empty_rows, total_rows;
    bool has_skip_lines;
    int64_t skip_lines;
    int64_t header_lines;            // the first names the columns
    const Reading *known;            // of the table that a model was made from, or NULL
    Names missing_words, real_words; // added to, and taken from, the words that mean missing
    const char *usual_dataset;       // of an HDF5 file: read if it is there and the path names none
    bool takes_all_files;            // of a folder, even those that look like copies
    PartOrder part_order;
    const char *id; // may name an index that pandas stores only as a range
    ColumnUse use;
    const PartFacts *part; // NULL for a whole table
} ReadOptions;
