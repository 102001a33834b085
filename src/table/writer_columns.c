// Columns of a table that is open for reading, as columns to write.
#include "table/writer_formats.h"

#include "text/number_text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void table_columns_of_scan(const Scan *scan, OutputColumn *columns, Cells *cells) {
    for (int c = 0; c < scan->table->column_count; c++) {
        const Column *column = &scan->table->columns[c];
        const bool is_text = scan->text_slots[c] >= 0;
        const bool is_index = column->is_index && (c == 0 || columns[c - 1].is_index);
        columns[c] = (OutputColumn){is_index && c == 0 && column->is_unnamed ? "" : column->name,
                                    is_text ? CELL_TEXT : CELL_DOUBLE, .longest = column->longest,
                                    .source = column, .is_index = is_index};
        cells[c] = is_text ? (Cells){scan->texts + scan->text_slots[c], scan->as_texts.count}
                           : (Cells){scan->numbers + scan->number_slots[c], scan->as_numbers.count};
    }
}

static double number_of(const char *text) {
    double number = NAN;
    return text && number_parse(span_of(text), &number) ? number : NAN;
}

// These hold when the number would be written as the very same text.
static bool is_same_as_integer(const char *text) {
    char again[NUMBER_TEXT_SIZE];
    const int64_t value = text ? strtoll(text, NULL, 10) : INT64_MIN;
    return value != INT64_MIN && number_format_integer(value, again) > 0 &&
           strcmp(again, text) == 0;
}

static bool is_same_as_number(const char *text) {
    char again[NUMBER_TEXT_SIZE];
    const double number = number_of(text);
    return !text ||
           (!isnan(number) && number_format(number, again) > 0 && strcmp(again, text) == 0);
}

// For HDF5 the ids are gone through twice: to choose their type and size, and to write them.
typedef struct {
    IdColumn id;
    const char *path;
    bool are_integers, are_numbers;
    int longest;
    TableWriter *writer;
    const Cells *cells;
    Cells *chunk;
} IdCopy;

typedef void VisitIds(IdCopy *copy, int64_t first, int count, const char **texts);

static Status visit_ids(IdCopy *copy, Scan *scan, VisitIds *visit) {
    while (scan_next(scan))
        visit(copy, scan->first - scan->table->rows.first, scan->count, scan->texts);
    return scan_status(scan);
}

static void infer_id_type(IdCopy *copy, int64_t first, int count, const char **texts) {
    // Any integer of so few digits is the same as a number.
    enum { EXACT_DIGITS = 15 };
    (void)first;
    for (int i = 0; i < count; i++) {
        const int length = texts[i] ? (int)strlen(texts[i]) : 0;
        const bool is_integer = copy->are_integers && is_same_as_integer(texts[i]);
        copy->are_integers = is_integer;
        copy->are_numbers = copy->are_numbers &&
                            ((is_integer && length <= EXACT_DIGITS) || is_same_as_number(texts[i]));
        copy->longest = (int)max_i64(copy->longest, length);
    }
}

static void write_ids(IdCopy *copy, int64_t first, int count, const char **texts) {
    const TablePlan *plan = &copy->writer->plan;
    const CellType type = plan->columns[copy->id.place].type;
    int64_t integers[SCAN_BLOCK_ROWS];
    double numbers[SCAN_BLOCK_ROWS];
    for (int i = 0; i < count && type == CELL_INTEGER; i++)
        integers[i] = texts[i] ? strtoll(texts[i], NULL, 10) : 0;
    for (int i = 0; i < count && type == CELL_DOUBLE; i++)
        numbers[i] = number_of(texts[i]);
    for (int c = 0; c < copy->writer->given_count; c++)
        if (c != copy->id.place)
            copy->chunk[c] = (Cells){.values = cell_at(&plan->columns[c], copy->cells[c], first),
                                     .stride = copy->cells[c].stride};
    copy->chunk[copy->id.place] = (Cells){.values = type == CELL_INTEGER  ? (const void *)integers
                                                    : type == CELL_DOUBLE ? (const void *)numbers
                                                                          : (const void *)texts};
    table_writer_add(copy->writer, count, copy->chunk);
}

static int longest_text(const OutputColumn *column, Cells cells, int64_t count) {
    int64_t longest = 0;
    for (int64_t row = 0; row < count; row++) {
        const char *text = *(const char *const *)cell_at(column, cells, row);
        longest = max_i64(longest, text ? (int64_t)strlen(text) : 0);
    }
    return (int)longest;
}

static Status describe_ids(const Job *job, IdCopy *copy, OutputColumn *column) {
    const Column *source = &copy->id.table->columns[copy->id.column];
    *column = (OutputColumn){.name = source->name, .type = CELL_TEXT, .source = source};
    if (copy_is_typed(copy->path) || text_ends_with(copy->path, ".csv"))
        return STATUS_OK;
    SCOPED(scan_end) Scan scan = {0};
    TRY(scan_begin_key(copy->id.table, copy->id.column, copy->path, &scan));
    const bool is_string = source->stored.format && strcmp(source->stored.format, "u") == 0;
    copy->are_integers = copy->are_numbers = !is_string;
    TRY(visit_ids(copy, &scan, infer_id_type));
    column->type = !comm_any(job->comm, !copy->are_integers)  ? CELL_INTEGER
                   : !comm_any(job->comm, !copy->are_numbers) ? CELL_DOUBLE
                                                              : CELL_TEXT;
    column->longest = copy->longest;
    return STATUS_OK;
}

Status table_write_with_id(const Job *job, const TablePlan *plan, const Cells *cells, IdColumn id) {
    const int64_t count = range_of_rank(job->comm, plan->total_rows).count;
    SCOPED_ARENA(scratch);
    SCOPED(table_writer_discard) TableWriter writer = {0};
    OutputColumn *columns = ARENA_ARRAY(&scratch, OutputColumn, plan->column_count);
    IdCopy copy = {.id = id,
                   .path = plan->path,
                   .writer = &writer,
                   .cells = cells,
                   .chunk = ARENA_ARRAY(&scratch, Cells, plan->column_count)};
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    memcpy(columns, plan->columns, plan->column_count * sizeof *columns);
    SCOPED(scan_end) Scan ids = {0};
    if (id.column >= 0) {
        TRY(describe_ids(job, &copy, &columns[id.place]));
        TRY(scan_begin_key(id.table, id.column, plan->path, &ids));
    }
    for (int c = 0; c < plan->column_count; c++)
        if (columns[c].type == CELL_TEXT)
            columns[c].longest = (int)comm_max(
                job->comm,
                cells[c].values ? longest_text(&columns[c], cells[c], count) : columns[c].longest);
    TablePlan measured = *plan;
    measured.columns = columns;
    TRY(table_writer_begin(job, &measured, &writer));
    table_writer_begin_part(&writer, count);
    if (id.column >= 0)
        TRY(visit_ids(&copy, &ids, write_ids));
    else
        table_writer_add(&writer, count, cells);
    TRY(table_writer_end_part(&writer));
    return table_writer_commit(&writer);
}
