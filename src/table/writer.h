// Writes a table as .csv, .parquet or .h5, chosen by the path's ending, whole or not at all and in
// bounded memory. Rows come in parts; within a part, each rank's rows follow those of the rank
// before:
//
//     SCOPED(table_writer_discard) TableWriter writer = {0};
//     TRY(table_writer_begin(job, &plan, &writer));
//     for (each part) {
//         table_writer_begin_part(&writer, rows_on_this_rank);
//         for (each chunk of those rows)
//             table_writer_add(&writer, count, cells);
//         TRY(table_writer_end_part(&writer));
//     }
//     TRY(table_writer_commit(&writer));
//
// Functions are collective unless they say otherwise.
#pragma once

#include "job/job.h"
#include "store/h5_writer.h"
#include "table/copy.h"

// In memory: double and float (NaN is missing), int64_t (INT64_MIN is), and const char * (NULL is).
typedef enum { CELL_DOUBLE, CELL_FLOAT, CELL_INTEGER, CELL_TEXT } CellType;

// Stores a column's cell for a place of the table that was left out.
typedef void FillCell(const void *context, int64_t place, void *cell);
FillCell fill_with_zero, fill_with_place; // for CELL_DOUBLE, and for CELL_INTEGER

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the name comes first
typedef struct {
    const char *name;
    CellType type;
    const char *dataset;  // its name in HDF5, if that differs: "weights" for the column "weight"
    int longest;          // bytes of the longest text; table_write_with_id finds it by itself
    const Column *source; // that it is a copy of, through a scan of table/copy.h; or NULL
    bool is_index;        // as the first columns of a copied table may be
    FillCell *fill;       // see TablePlan.rows_of; NULL leaves the cell missing
    const void *fill_context;
} OutputColumn;

// One column's values: row i is element i × stride. A stride of 0 is taken as 1.
typedef struct {
    const void *values;
    int64_t stride;
} Cells;

typedef struct {
    const char *path;
    OutputSet *set;    // that it appears together with, or NULL
    FileFormat format; // zeroed: {"table", 1}
    const json_t *provenance;
    bool keep_formulas; // do not guard CSV text that a spreadsheet would run
    int64_t total_rows;
    // If set, each part is given one row for each of this table's, and the writer puts back those
    // that were left out. total_rows does not count them.
    const Table *rows_of;
    bool names_parts; // if that is a folder, the writer appends the columns `part` and `row`
    int column_count;
    const OutputColumn *columns; // a name that is taken gains a suffix: the earlier one keeps it
    // HDF5 has a dataset for each column, or with this one 2-D dataset /data, whose attribute
    // `columns` names them. The columns must then be all CELL_DOUBLE or all CELL_FLOAT.
    bool as_matrix;
    ImageShape image; // with as_matrix, makes /data n × H × W (× C)
} TablePlan;

// Local. Whether HDF5 keeps its columns in a few 2-D datasets, as it does for very many.
bool table_plan_has_blocks(const TablePlan *plan);

typedef struct WriterFormat WriterFormat;

typedef struct {
    const Job *job;
    TablePlan plan;
    const WriterFormat *format;
    void *state; // the format's
    char *buffer;
    Cells *cells;
    int given_count; // of columns; the others are filled in from the place
    int64_t buffer_bytes, next_row, part_end, rows_in_parts;
    Cells *fillers;          // for those and left-out rows, or NULL if there are none
    int64_t part_start, row; // with those: the part's first place, and the table's next row
    Arena arena;
} TableWriter;

Status table_writer_begin(const Job *job, const TablePlan *plan, TableWriter *writer);
void table_writer_begin_part(TableWriter *writer, int64_t rows_on_this_rank);

// Local. `cells` has one entry for each column. A failure is reported at the end of the part.
void table_writer_add(TableWriter *writer, int64_t count, const Cells *cells);

// Local. The same for a row-major array, when all columns have one type.
void table_writer_add_matrix(TableWriter *writer, int64_t count, const void *values);

Status table_writer_end_part(TableWriter *writer);
Status table_writer_commit(TableWriter *writer);
void table_writer_discard(TableWriter *writer); // local

// Local. For copying a table through scan_begin_copy: fills table->column_count entries of each
// array. The cells point at the scan's chunk, so they serve for every chunk.
void table_columns_of_scan(const Scan *scan, OutputColumn *columns, Cells *cells);

// A column of an input, such as --id, and its place among a result's columns.
typedef struct {
    const Table *table;
    int column; // -1 for none
    int place;
} IdColumn;

// Writes a whole table, whose columns hold this rank's range_of_rank of plan->total_rows. The id's
// own column and cells are left zeroed. In Parquet it has the type that came in. In HDF5, it is
// integers or numbers where that changes nothing, and otherwise text.
Status table_write_with_id(const Job *job, const TablePlan *plan, const Cells *cells, IdColumn id);
