#include "table/writer_csv.h"

#include "base/text.h"
#include "store/json.h"
#include "table/levels.h"
#include "table/number_text.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>

// An attribute holds 64 kB, at 16 bytes for each string.
enum { BUFFER_BYTES = 1 << 20, MOST_NAMES_IN_ATTRIBUTE = 4000 };

static int64_t stored_size(const OutputColumn *column) {
    return column->type == CELL_TEXT    ? max_i64(column->longest, 1)
           : column->type == CELL_FLOAT ? 4
                                        : 8;
}

// A copy of the name, with a suffix if it is taken. In HDF5 a slash would start a group.
static const char *claim_name(LevelSet *taken, const char *name, bool for_dataset, Arena *arena) {
    const bool is_void = for_dataset && (!name[0] || strcmp(name, ".") == 0);
    char *copy = arena_printf(arena, "%s", is_void ? "_" : name);
    for (char *at = copy; for_dataset && at && *at; at++)
        *at = *at == '/' ? '_' : *at;
    const char *claimed = copy;
    for (int repeat = 1; claimed && levels_find(taken, span_of(claimed)) >= 0; repeat++)
        claimed = arena_printf(arena, "%s.%d", copy, repeat);
    if (claimed)
        levels_add(taken, span_of(claimed), 1);
    return claimed;
}

static Status copy_plan(const TablePlan *plan, TableWriter *writer) {
    Arena *arena = &writer->arena;
    SCOPED(levels_release) LevelSet names = {0};
    SCOPED(levels_release) LevelSet datasets = {0};
    OutputColumn *columns = ARENA_ARRAY(arena, OutputColumn, plan->column_count);
    writer->offsets = ARENA_ARRAY(arena, int64_t, plan->column_count);
    writer->cells = ARENA_ARRAY(arena, Cells, plan->column_count);
    TRY(arena_status(arena));
    writer->plan.columns = columns;
    writer->plan.format = plan->format.name ? plan->format : TABLE_FORMAT;
    writer->buffer_bytes = max_i64(BUFFER_BYTES, 8 * (int64_t)plan->column_count);
    for (int c = 0; c < plan->column_count; c++) {
        columns[c] = plan->columns[c];
        if (columns[c].dataset)
            columns[c].dataset = claim_name(&datasets, columns[c].dataset, true, arena);
        writer->buffer_bytes = max_i64(writer->buffer_bytes, stored_size(&columns[c]));
    }
    for (int c = 0; c < plan->column_count; c++) {
        if (!columns[c].dataset)
            columns[c].dataset = claim_name(&datasets, columns[c].name, true, arena);
        columns[c].name = claim_name(&names, columns[c].name, false, arena);
    }
    writer->buffer = ARENA_ARRAY(arena, char, writer->buffer_bytes);
    return arena_status(arena);
}

static hid_t stored_type(const OutputColumn *column) {
    if (column->type != CELL_TEXT)
        return H5Tcopy(column->type == CELL_DOUBLE  ? H5T_NATIVE_DOUBLE
                       : column->type == CELL_FLOAT ? H5T_NATIVE_FLOAT
                                                    : H5T_NATIVE_INT64);
    const hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, stored_size(column));
    H5Tset_strpad(type, H5T_STR_NULLPAD);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

static void put_column_names(TableWriter *writer) {
    H5Writer *h5 = &writer->h5;
    const hsize_t count = writer->plan.column_count;
    const char **names = (const char **)writer->buffer;
    for (hsize_t c = 0; c < count; c++)
        names[c] = writer->plan.columns[c].name;
    if (count > MOST_NAMES_IN_ATTRIBUTE) {
        h5_put_texts(h5, "columns", names, (int64_t)count);
    } else if (h5->file > 0) {
        SCOPED_H5 type = h5_text_type();
        SCOPED_H5 space = H5Screate_simple(1, &count, NULL);
        SCOPED_H5 attribute = H5Acreate_by_name(h5->file, "data", "columns", type, space,
                                                H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
        h5_writer_check(h5, attribute < 0 ? -1 : H5Awrite(attribute, type, names));
    }
}

static void reserve_matrix(TableWriter *writer) {
    const TablePlan *plan = &writer->plan;
    const ImageShape image = plan->image;
    SCOPED_H5 type = stored_type(&plan->columns[0]);
    ArrayShape shape = {type, 2, {plan->total_rows, plan->column_count}};
    if (image.height > 0)
        shape = (ArrayShape){type,
                             image.channels > 1 ? 4 : 3,
                             {plan->total_rows, image.height, image.width, image.channels}};
    writer->offsets[0] = h5_reserve(&writer->h5, "data", shape);
    if (image.height == 0)
        put_column_names(writer);
}

static void reserve_columns(TableWriter *writer) {
    for (int c = 0; c < writer->plan.column_count; c++) {
        const OutputColumn *column = &writer->plan.columns[c];
        SCOPED_H5 type = stored_type(column);
        writer->offsets[c] = h5_reserve(&writer->h5, column->dataset,
                                        (ArrayShape){type, 1, {writer->plan.total_rows}});
        SCOPED_JSON *attributes =
            json_pack("{s:i, s:o}", "position", c, "column", json_text(column->name));
        if (!attributes)
            writer->h5.output.error_number = ENOMEM;
        h5_put_attributes(&writer->h5, column->dataset, attributes);
    }
}

Status table_writer_begin(const Job *job, const TablePlan *plan, TableWriter *writer) {
    *writer = (TableWriter){job, *plan};
    TRY(comm_agree(job->comm, copy_plan(plan, writer)));
    if (text_ends_with(plan->path, ".csv"))
        return csv_begin(writer);
    TRY(h5_writer_begin(job->comm, plan->path, writer->plan.format, plan->provenance, &writer->h5));
    if (plan->as_matrix)
        reserve_matrix(writer);
    else
        reserve_columns(writer);
    return output_status(&writer->h5.output);
}

void table_writer_begin_part(TableWriter *writer, int64_t rows_on_this_rank) {
    const Comm comm = writer->job->comm;
    writer->next_row = writer->rows_in_parts + comm_sum_below(comm, rows_on_this_rank);
    writer->part_end = writer->next_row + rows_on_this_rank;
    writer->rows_in_parts += comm_sum_i64(comm, rows_on_this_rank);
}

static void store_cell(TableWriter *writer, const OutputColumn *column, const void *cell,
                       char *out) {
    if (column->type != CELL_TEXT) {
        column->type == CELL_FLOAT ? memcpy(out, cell, 4) : memcpy(out, cell, 8);
        return;
    }
    const char *text = *(const char *const *)cell ? *(const char *const *)cell : "";
    const size_t size = stored_size(column), length = strlen(text);
    if (length > size)
        writer->h5.output.error_number = EOVERFLOW;
    memset(out, 0, size);
    memcpy(out, text, length > size ? size : length);
}

// Columns [first, first + width) are neighbours in one dataset.
static void add_to_dataset(TableWriter *writer, int first, int width, int64_t count,
                           const Cells *cells) {
    const OutputColumn *columns = writer->plan.columns;
    const int64_t size = stored_size(&columns[first]), step = writer->buffer_bytes / (size * width);
    for (int64_t start = 0; start < count; start += step) {
        char *out = writer->buffer;
        for (int64_t row = start; row < min_i64(start + step, count); row++)
            for (int c = first; c < first + width; c++, out += size)
                store_cell(writer, &columns[c], cell_at(&columns[c], cells[c], row), out);
        output_write_at(&writer->h5.output,
                        writer->offsets[first] + (writer->next_row + start) * size * width,
                        writer->buffer, out - writer->buffer);
    }
}

void table_writer_add(TableWriter *writer, int64_t count, const Cells *cells) {
    if (writer->csv)
        csv_add(writer, count, cells);
    else if (writer->plan.as_matrix)
        add_to_dataset(writer, 0, writer->plan.column_count, count, cells);
    else
        for (int c = 0; c < writer->plan.column_count; c++)
            add_to_dataset(writer, c, 1, count, cells);
    writer->next_row += count;
}

// The disk then works while the next rows are made, and the final sync has little left to do.
static void start_writeback(const Output *output, int64_t start, int64_t end) {
    enum { STRETCH = 4 << 20 };
    const int64_t first = start - start % STRETCH, last = end - end % STRETCH;
    if (last > first)
        sync_file_range(output->descriptor, first, last - first, SYNC_FILE_RANGE_WRITE);
}

void table_writer_add_matrix(TableWriter *writer, int64_t count, const void *values) {
    const OutputColumn *columns = writer->plan.columns;
    const int width = writer->plan.column_count;
    if (!writer->csv && writer->plan.as_matrix) {
        const int64_t row_bytes = width * stored_size(columns);
        const int64_t start = writer->offsets[0] + writer->next_row * row_bytes;
        output_write_at(&writer->h5.output, start, values, count * row_bytes);
        start_writeback(&writer->h5.output, start, start + count * row_bytes);
        writer->next_row += count;
        return;
    }
    for (int c = 0; c < width; c++)
        writer->cells[c] = (Cells){cell_at(columns, (Cells){values}, c), width};
    table_writer_add(writer, count, writer->cells);
}

static Status check_row_count(const TableWriter *writer, bool is_right) {
    return comm_agree(writer->job->comm,
                      is_right ? STATUS_OK
                               : FAIL("cannot write %s: it was not given the rows that were "
                                      "announced, which is a fault in mmd_dist",
                                      writer->plan.path));
}

Status table_writer_end_part(TableWriter *writer) {
    TRY(check_row_count(writer, writer->next_row == writer->part_end));
    return writer->csv ? csv_end_part(writer) : output_status(&writer->h5.output);
}

Status table_writer_commit(TableWriter *writer) {
    TRY(check_row_count(writer, writer->rows_in_parts == writer->plan.total_rows));
    return writer->csv ? csv_commit(writer) : h5_writer_commit(&writer->h5);
}

void table_writer_discard(TableWriter *writer) {
    if (writer->csv)
        csv_discard(writer->csv);
    h5_writer_discard(&writer->h5);
    arena_release(&writer->arena);
    writer->csv = NULL;
}

static int longest_text(const OutputColumn *column, Cells cells, int64_t count) {
    int64_t longest = 0;
    for (int64_t row = 0; row < count; row++) {
        const char *text = *(const char *const *)cell_at(column, cells, row);
        longest = max_i64(longest, text ? (int64_t)strlen(text) : 0);
    }
    return (int)longest;
}

Status table_write(const Job *job, const TablePlan *plan, const Cells *cells) {
    SCOPED_ARENA(scratch);
    const int64_t count = share_of_rank(job->comm, plan->total_rows).count;
    OutputColumn *columns = ARENA_ARRAY(&scratch, OutputColumn, plan->column_count);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    for (int c = 0; c < plan->column_count; c++) {
        columns[c] = plan->columns[c];
        if (columns[c].type == CELL_TEXT)
            columns[c].longest =
                (int)comm_max(job->comm, longest_text(&columns[c], cells[c], count));
    }
    TablePlan measured = *plan;
    measured.columns = columns;
    SCOPED(table_writer_discard) TableWriter writer = {0};
    TRY(table_writer_begin(job, &measured, &writer));
    table_writer_begin_part(&writer, count);
    table_writer_add(&writer, count, cells);
    TRY(table_writer_end_part(&writer));
    return table_writer_commit(&writer);
}

void table_columns_of_scan(const Scan *scan, OutputColumn *columns, Cells *cells) {
    for (int c = 0; c < scan->table->column_count; c++) {
        const Column *column = &scan->table->columns[c];
        const bool is_text = scan->text_slots[c] >= 0;
        // An index stays one by staying unnamed.
        columns[c] = (OutputColumn){column->is_index && c == 0 ? "" : column->name,
                                    is_text ? CELL_TEXT : CELL_DOUBLE, .longest = column->longest};
        cells[c] = is_text ? (Cells){scan->texts + scan->text_slots[c], scan->as_texts.count}
                           : (Cells){scan->numbers + scan->number_slots[c], scan->as_numbers.count};
    }
}

// These hold when the number would be written as the very same text.
static bool is_same_as_integer(const char *text, int64_t *integer) {
    char again[NUMBER_TEXT_SIZE];
    *integer = text ? strtoll(text, NULL, 10) : 0;
    return text && number_format_integer(*integer, again) > 0 && strcmp(again, text) == 0;
}

static bool is_same_as_number(const char *text, double *number) {
    char again[NUMBER_TEXT_SIZE];
    *number = NAN;
    return !text || (number_parse(span_of(text), number) && number_format(*number, again) > 0 &&
                     strcmp(again, text) == 0);
}

Status table_column_for_output(const Table *table, int column, Arena *arena, OutputColumn *output,
                               Cells *cells) {
    const int64_t count = table->rows.count;
    const char **texts = NULL;
    TRY(table_read_texts(table, column, arena, &texts));
    int64_t *integers = ARENA_ARRAY(arena, int64_t, count), row = 0;
    double *numbers = ARENA_ARRAY(arena, double, count);
    TRY(comm_agree(table->comm, arena_status(arena)));
    *output = (OutputColumn){table->columns[column].name, CELL_INTEGER,
                             .longest = table->columns[column].longest};
    *cells = (Cells){integers};
    while (row < count && is_same_as_integer(texts[row], &integers[row]))
        row++;
    if (!comm_any(table->comm, row < count))
        return STATUS_OK;
    for (row = 0; row < count && is_same_as_number(texts[row], &numbers[row]);)
        row++;
    output->type = comm_any(table->comm, row < count) ? CELL_TEXT : CELL_DOUBLE;
    cells->values = output->type == CELL_TEXT ? (const void *)texts : numbers;
    return STATUS_OK;
}
