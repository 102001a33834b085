// A user's table: typed columns in a file of any supported format, with rows shared out under
// range_of_rank. An open table holds no cells; they are read in chunks (table/scan.h) or a column
// at a time. Functions that return a Status are collective unless they say otherwise.
#pragma once

#include "comm/partition.h"
#include "table/column.h"
#include "table/read_options.h"
#include "table/rows/left_out.h"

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
    RowRange rows;            // those that are data
    LeftOut left_out;         // the others
    bool may_hold_extra_rows; // set by a reader in which they can be sought at little cost
    bool has_separators;      // its empty rows stand between groups
    int64_t real_empty_rows;  // that were taken back as data (table/rows/real_rows.h)
    int64_t doubtful_rows;    // empty ones that are left out, but may be real
    int column_count;
    Column *columns;
    bool has_names; // otherwise they are 0, 1, ...
    ImageShape image;
    json_t *layout;                // the format, and the dialect or dataset that was found
    const char *remark;            // a warning about how it was read, or NULL
    const struct PartIndex *parts; // of a folder or a glob, or NULL
    const char *command_of_0_1;    // that wrote the file, if it holds weights from that release
    int *by_name;                  // column numbers, sorted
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

// Local. Its rows with those that are left out: the length of a result for each row.
static inline int64_t table_places(const Table *table) {
    return table->rows.total + table->left_out.count;
}

// For a file of weights or labels. If it has a value for each of the table's places, it leaves out
// the same ones. The two then have as many rows, unless the file is for another table.
Status table_line_up(Table *values, const Table *table);

// Local. Says what was passed over in reading it, or returns false if nothing was.
bool table_note(const Table *table, char note[ERROR_MESSAGE_SIZE]);

// Whether its files were written to or replaced since it was opened.
bool table_is_outdated(const Table *table);

// Local. Gives a column whose cells leave its type open that of its twin, and makes the levels of a
// column that is text in one table match by their text in the other.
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
RowName table_name_place(const Table *table, int64_t place);
