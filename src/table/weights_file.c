#include "table/weights_file.h"

#include "base/text.h"
#include "table/cells/cell.h"
#include "table/cells/levels.h"
#include "table/scan.h"
#include "text/number_text.h"
#include "text/unicode.h"

#include <math.h>

static Status check_weights(const Table *table, const char *where, const double *weights,
                            bool *has_positive) {
    for (int64_t i = 0; i < table->rows.count; i++) {
        if (!(weights[i] >= 0))
            return REFUSE("%s: the weight in row %s is %s; every row needs a weight of 0 or more",
                          where, table_name_row(table, table->rows.first + i).text,
                          isnan(weights[i]) ? "missing" : "negative");
        *has_positive |= weights[i] > 0;
    }
    return STATUS_OK;
}

static Status read_checked(const Table *table, int column, const char *where, Arena *arena,
                           double **weights) {
    TRY(table_read_numbers(table, column, arena, weights));
    bool has_positive = false;
    TRY(comm_agree(table->comm, check_weights(table, where, *weights, &has_positive)));
    if (!comm_any(table->comm, has_positive))
        return REFUSE("%s: every weight is 0; some rows must count", where);
    return STATUS_OK;
}

Status table_weights_in_column(const Table *table, int column, Arena *arena, double **weights) {
    const Column *named = &table->columns[column];
    char where[ERROR_MESSAGE_SIZE / 2];
    snprintf(where, sizeof where, "%s, column '%s'", table->path, named->name);
    if (named->type == COLUMN_TIME)
        return REFUSE("%s holds dates, which cannot be weights", where);
    return read_checked(table, column, where, arena, weights);
}

// CSV output may have put an apostrophe first, and a conversion may have rewritten a number.
static bool is_same_id(const char *beside_weight, const char *in_table) {
    const Span a = level_name(beside_weight + (beside_weight[0] == '\'' && in_table[0] != '\''));
    const Span b = level_name(in_table);
    if (span_equals(a, b))
        return true;
    double x, y;
    return number_parse(a, &x) && number_parse(b, &y) && x == y && fabs(x) < 0x1p53;
}

// Moves a scan of one column of texts on to a row. NULL is missing, or follows a failure.
static const char *text_at(Scan *scan, int64_t row) {
    while (row >= scan->first + scan->count)
        if (!scan_next(scan))
            return NULL;
    return scan->texts[row - scan->first];
}

// A second column that the training table also has is the --id that was written with the weights.
static Status check_ids(const Table *file, int weight_column, const Table *rows) {
    const Column *beside = file->column_count == 2 ? &file->columns[1 - weight_column] : NULL;
    const int id = beside && !beside->is_index ? table_find(rows, beside->name) : -1;
    if (id < 0 || file->owner == rows->owner)
        return STATUS_OK;
    const int beside_weights = 1 - weight_column;
    SCOPED(scan_end) Scan in_file = {0};
    SCOPED(scan_end) Scan in_table = {0};
    TRY(scan_begin(file, (ColumnList){0}, (ColumnList){1, &beside_weights}, &in_file));
    TRY(scan_begin(rows, (ColumnList){0}, (ColumnList){1, &id}, &in_table));
    in_file.is_verbatim = in_table.is_verbatim = true;
    const int64_t end = rows->rows.first + rows->rows.count;
    for (int64_t row = rows->rows.first;
         row < end && in_file.status == STATUS_OK && in_table.status == STATUS_OK; row++) {
        const char *found = text_at(&in_file, row), *expected = text_at(&in_table, row);
        if (found && expected && !is_same_id(found, expected))
            in_file.status = REFUSE(
                "%s is for other rows, or another order: in row %s, its '%s' is '%s' and "
                "that of %s is '%s'; sort them alike, or run kmm on this table",
                file->path, table_name_row(file, row).text, beside->name,
                excerpt_of(span_of(found)).text, rows->path, excerpt_of(span_of(expected)).text);
    }
    TRY(scan_status(&in_file));
    return scan_status(&in_table);
}

// Only /weights has been opened so far. A file that is no table as a whole has no ids to check.
static Status check_ids_in_hdf5(const char *path, const Table *rows) {
    SCOPED(table_close) Table whole = {0};
    const Status status = table_open(
        rows->comm, path,
        &(ReadOptions){.encoding = rows->rules->options.encoding, .total_rows = ROWS_KEEP}, &whole);
    if (status != STATUS_OK)
        return status == STATUS_BAD_INPUT ? STATUS_OK : status;
    TRY(table_line_up(&whole, rows));
    const int column = table_find(&whole, "weight");
    return column >= 0 && whole.rows.total == rows->rows.total ? check_ids(&whole, column, rows)
                                                               : STATUS_OK;
}

// The tables' dialect does not apply: weights are usually a file of ours.
Status weights_file_read(const char *flag, const char *path, const Table *rows, Arena *arena,
                         double **weights) {
    SCOPED(table_close) Table file = {0};
    TRY(table_open(rows->comm, path,
                   &(ReadOptions){.encoding = rows->rules->options.encoding,
                                  .total_rows = ROWS_KEEP,
                                  .usual_dataset = "weights"},
                   &file));
    TRY(table_line_up(&file, rows));
    int column = file.column_count == 1 ? 0 : table_find(&file, "weights");
    if (column < 0 || table_find(&file, "weight") >= 0)
        TRY(table_require(&file, "weight", flag, &column));
    if (file.rows.total != rows->rows.total)
        return REFUSE("%s has %s weights, but the %s table has %s rows; give the weights "
                      "that were computed for this table",
                      file.path, text_count(file.rows.total).text,
                      strcmp(flag, "--test-weights") == 0 ? "test" : "training",
                      text_count(table_places(rows)).text);
    TRY(file.column_count == 1 && json_object_get(file.layout, "dataset")
            ? check_ids_in_hdf5(file.path, rows)
            : check_ids(&file, column, rows));
    return read_checked(&file, column, file.path, arena, weights);
}

Status table_write_weights(const Job *job, TablePlan file, const Table *table, int id,
                           const double *weights) {
    OutputColumn columns[2] = {
        {.name = "weight", .type = CELL_DOUBLE, .dataset = "weights", .fill = fill_with_zero}};
    Cells cells[2] = {{.values = weights}};
    if (table_is_outdated(table))
        job_warn(
            job,
            "%s changed during the run; the weights are for its rows as they were at the start",
            table->path);
    file.format = WEIGHTS_FORMAT;
    file.total_rows = table->rows.total;
    file.rows_of = table;
    file.column_count = id >= 0 ? 2 : 1;
    file.columns = columns;
    return table_write_with_id(job, &file, cells,
                               (IdColumn){.table = table, .column = id, .place = 1});
}
