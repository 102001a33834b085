// A user's table: typed columns in a file of any supported format, with rows shared out under
// range_of_rank. An open table holds no cells; they are read in chunks (table/scan.h) or a column
// at a time. Functions that return a Status are collective unless they say otherwise.
#pragma once

#include "base/text.h"
#include "comm/partition.h"

#include <jansson.h>

enum {
    TABLE_MAX_COLUMNS = 200000,
    TABLE_MAX_HEADER_LINES = 50,
    TABLE_LONGEST_LINE = 16 << 20,
    TABLE_MAX_LEVELS = 1000000, // different values in a column of categories
};

// The FileFormats of what we write that can be read as a table.
#define TABLE_FORMAT ((FileFormat){"table", 1})
#define WEIGHTS_FORMAT ((FileFormat){"weights", 1})
#define PREDICTIONS_FORMAT ((FileFormat){"predictions", 1})

typedef enum { HEADER_AUTO, HEADER_YES, HEADER_NO } HeaderChoice;
typedef enum { DECIMAL_AUTO, DECIMAL_POINT, DECIMAL_COMMA } DecimalMark;
typedef enum { DATES_AUTO, DATES_DAY_FIRST, DATES_MONTH_FIRST } DateOrder;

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
typedef struct KnownColumn KnownColumn;

// What settles an ambiguous file. Zeroed, everything is detected.
typedef struct {
    char delimiter; // ' ' is any run of blanks
    HeaderChoice header;
    DecimalMark decimal;
    DateOrder date_order;
    bool has_skip_lines;
    int64_t skip_lines;
    int64_t header_lines;            // the first names the columns
    const Reading *known;            // of the table that a model was made from, or NULL
    Names missing_words, real_words; // added to, and taken from, the words that mean missing
    const char *usual_dataset;       // of an HDF5 file: read if it is there and the path names none
    ColumnUse use;
    const PartFacts *part; // NULL for a whole table
} ReadOptions;

// As numbers, booleans are 0 and 1, and times are seconds since 1970 (or since midnight).
typedef enum { COLUMN_NUMBER, COLUMN_BOOLEAN, COLUMN_TIME, COLUMN_TEXT } ColumnType;

// How the text of a column's cells becomes numbers.
typedef struct {
    bool decimal_comma, day_first;
    bool is_local;    // 1.234,5 or 01/02/2024: rewritten in the plain form when it is copied
    bool is_settled;  // a flag or a cell told the decimal mark, or the order of day and month
    bool is_verbatim; // its levels must match those of a text column, so they are not rewritten
} CellStyle;

// What a column's cells have yet to tell, in formats that read a column only once it is used. A
// scan settles it. Until then a column of PENDING_TYPE passes for text.
typedef enum { PENDING_NOTHING, PENDING_DIGITS, PENDING_TYPE } Pending;

typedef struct {
    const char *name; // UTF-8, trimmed
    ColumnType type;
    bool is_index;   // the row labels that pandas and R write: never a feature
    bool needs_text; // a double would lose something: 007, a 19-digit id, a date, true
    bool is_empty;   // its cells are text, and all missing
    bool has_numbers;
    bool fits_float; // known without reading it again: float32 holds every value
    bool is_half;    // it is stored as float16
    bool is_nested;  // refused if it is used, and otherwise copied as missing
    bool is_unused;  // by ReadOptions.use
    Pending pending;
    CellStyle style;
    const KnownColumn *known;        // how a model read it, for a column that is stored as text
    const char *subheading;          // its cell in the second line of the header, or NULL
    int longest;                     // bytes, of a cell read as text
    const char *first_word;          // of a text column: "row 3 holds 'Oslo'"
    const char *problem;             // why it can be used only under --categorical, or NULL
    const char *remark;              // a warning for whoever uses it as a feature, or NULL
    const struct Evidence *evidence; // in a part, of a column that is stored as text
} Column;

// All zero for a table that is not a stack of images. Columns run over height, width, channels.
typedef struct {
    int height, width, channels;
} ImageShape;

typedef struct TableReader TableReader;
typedef struct CellRules CellRules;

// Declare as `SCOPED(table_close) Table table = {0};`.
typedef struct Table {
    struct Table *owner; // itself, or the table that it is a borrowed copy of
    Comm comm;
    const char *path;
    RowRange rows;
    int column_count;
    Column *columns;
    bool has_names; // otherwise they are 0, 1, ...
    ImageShape image;
    json_t *layout;     // the format, and the dialect or dataset that was found
    const char *remark; // a warning about how it was read, or NULL
    int *by_name;       // column numbers, sorted
    CellRules *rules;
    struct Stream *stream;       // the open file, if the table is one
    struct WatchedFile *watched; // every file that its cells come from
    const TableReader *reader;
    void *state;
    bool is_borrowed; // a copy of an open table, which table_close leaves open
    Arena arena;
} Table;

// `path` may be file.h5:/dataset. `options` may be NULL. A 1-D array is a one-column table.
Status table_open(Comm comm, const char *path, const ReadOptions *options, Table *table);

void table_close(Table *table);

// Whether its files were written to or replaced since it was opened.
bool table_is_outdated(const Table *table);

// Local. Makes the levels of a column that is text in one table match by their text in the other.
void table_pair_levels(Table *train, Table *test);

// Local. Ignores letter case and surrounding spaces, unless only case tells two columns apart.
// -1 when there is none.
int table_find(const Table *table, const char *name);
bool table_column_is_among(const Table *table, int column, Names names);

// Local, with the same result on all ranks. Refuses with the nearest name; `flag` is "--target".
Status table_require(const Table *table, const char *name, const char *flag, int *column);

// These read this rank's rows.count cells of one column into `arena`.

// NaN is missing. Refuses text and infinities, with their row.
Status table_read_numbers(const Table *table, int column, Arena *arena, double **values);

// Any column, as written. NULL is missing.
Status table_read_texts(const Table *table, int column, Arena *arena, const char ***texts);

// Any column as categories, with one level list on all ranks. 1.0 is the level 1.
typedef struct {
    int count;
    const char **names; // sorted: numbers by value, then words
    int *codes;         // [rows.count]; -1 is missing
} Categories;

Status table_read_categories(const Table *table, int column, Arena *arena, Categories *categories);

// Local. The path, rows, columns and layout. The caller owns the result.
json_t *table_describe(const Table *table);

// Local. A row as a message names it, after the word "row": "1,234", or "34 of part-2.csv".
typedef struct {
    char text[256];
} RowName;

RowName table_name_row(const Table *table, int64_t row);

const char *column_type_name(ColumnType type);
