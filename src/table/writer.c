#include "table/writer_formats.h"

#include "base/text.h"
#include "table/cells/levels.h"
#include "table/parts/index.h"

// The first whose ending the path has writes it.
static const WriterFormat *const formats[] = {&csv_writer, &parquet_writer, &hdf5_writer};

enum { BUFFER_BYTES = 1 << 20, FILLER_CELLS = 1 << 13 };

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

static Status append_part_keys(TablePlan *plan, Arena *arena) {
    const PartIndex *parts = plan->names_parts ? plan->rows_of->parts : NULL;
    if (!parts)
        return STATUS_OK;
    OutputColumn *columns = ARENA_ARRAY(arena, OutputColumn, plan->column_count + 2);
    TRY(arena_status(arena));
    memcpy(columns, plan->columns, plan->column_count * sizeof *columns);
    columns[plan->column_count++] = (OutputColumn){"part", CELL_TEXT, .longest = parts->longest,
                                                   .fill = fill_with_part, .fill_context = parts};
    columns[plan->column_count++] =
        (OutputColumn){"row", CELL_INTEGER, .fill = fill_with_row_in_part, .fill_context = parts};
    plan->columns = columns;
    return STATUS_OK;
}

static Status copy_plan(TableWriter *writer) {
    Arena *arena = &writer->arena;
    TRY(append_part_keys(&writer->plan, arena));
    const TablePlan given = writer->plan, *plan = &given;
    SCOPED(levels_release) LevelSet names = {0};
    SCOPED(levels_release) LevelSet datasets = {0};
    OutputColumn *columns = ARENA_ARRAY(arena, OutputColumn, plan->column_count);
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

void fill_with_zero(const void *context, int64_t place, void *cell) {
    (void)context, (void)place;
    *(double *)cell = 0;
}

void fill_with_place(const void *context, int64_t place, void *cell) {
    (void)context;
    *(int64_t *)cell = place;
}

static void fill_with_missing(CellType type, void *cell) {
    if (type == CELL_DOUBLE)
        *(double *)cell = NAN;
    else if (type == CELL_FLOAT)
        *(float *)cell = NAN;
    else if (type == CELL_INTEGER)
        *(int64_t *)cell = INT64_MIN;
    else
        *(const char **)cell = NULL;
}

static int64_t filler_rows(const TablePlan *plan) {
    return max_i64(FILLER_CELLS / plan->column_count, 1);
}

static Status make_fillers(TableWriter *writer) {
    TablePlan *plan = &writer->plan;
    const Table *table = plan->rows_of;
    if (!table || (table->left_out.count == 0 && writer->given_count == plan->column_count))
        return STATUS_OK;
    const int64_t parts = table->rows.total > 0 ? plan->total_rows / table->rows.total : 1;
    const int64_t rows = filler_rows(plan);
    plan->total_rows = parts * table_places(table);
    writer->fillers = ARENA_ARRAY(&writer->arena, Cells, plan->column_count);
    double *room = ARENA_ARRAY(&writer->arena, double, (rows * plan->column_count));
    TRY(arena_status(&writer->arena));
    for (int c = 0; c < plan->column_count; c++)
        writer->fillers[c] = (Cells){.values = room + c * rows};
    return STATUS_OK;
}

Status table_writer_begin(const Job *job, const TablePlan *plan, TableWriter *writer) {
    *writer = (TableWriter){.job = job, .plan = *plan, .given_count = plan->column_count};
    int i = 0;
    while (i + 1 < LENGTH_OF(formats) && !text_ends_with(plan->path, formats[i]->ending))
        i++;
    writer->format = formats[i];
    const Status copied = copy_plan(writer);
    TRY(comm_agree(job->comm, copied == STATUS_OK ? make_fillers(writer) : copied));
    return writer->format->begin(writer);
}

void table_writer_begin_part(TableWriter *writer, int64_t rows_on_this_rank) {
    const Comm comm = writer->job->comm;
    const Table *table = writer->plan.rows_of;
    if (writer->fillers) {
        writer->part_start = writer->rows_in_parts;
        writer->row = table->rows.first;
        rows_on_this_rank = left_out_places(&table->left_out, comm, table->rows).count;
    }
    writer->next_row = writer->rows_in_parts + comm_sum_below(comm, rows_on_this_rank);
    writer->part_end = writer->next_row + rows_on_this_rank;
    writer->rows_in_parts += comm_sum_i64(comm, rows_on_this_rank);
}

static void add_as_given(TableWriter *writer, int64_t count, const Cells *cells) {
    writer->format->add(writer, count, cells);
    writer->next_row += count;
}

// For the rows that are written next.
static void fill_columns(TableWriter *writer, int first_column, int64_t count) {
    const int64_t first = writer->next_row - writer->part_start;
    for (int c = first_column; c < writer->plan.column_count; c++) {
        const OutputColumn *column = &writer->plan.columns[c];
        for (int64_t i = 0; i < count; i++) {
            void *cell = (void *)cell_at(column, writer->fillers[c], i);
            if (column->fill)
                column->fill(column->fill_context, first + i, cell);
            else
                fill_with_missing(column->type, cell);
        }
    }
}

// Writes left-out rows up to the file's row `end`.
static void fill_up_to(TableWriter *writer, int64_t end) {
    while (writer->next_row < end) {
        const int64_t count = min_i64(filler_rows(&writer->plan), end - writer->next_row);
        fill_columns(writer, 0, count);
        add_as_given(writer, count, writer->fillers);
    }
}

void table_writer_add(TableWriter *writer, int64_t count, const Cells *cells) {
    if (!writer->fillers) {
        add_as_given(writer, count, cells);
        return;
    }
    const TablePlan *plan = &writer->plan;
    const LeftOut *left_out = &plan->rows_of->left_out;
    const int given = writer->given_count;
    const int64_t most = given < plan->column_count ? filler_rows(plan) : count;
    Cells *rest = writer->cells;
    memmove(rest, cells, given * sizeof *rest);
    memcpy(rest + given, writer->fillers + given, (plan->column_count - given) * sizeof *rest);
    while (count > 0) {
        const int64_t stretch =
            min_i64(min_i64(count, most), left_out_stretch(left_out, writer->row));
        fill_up_to(writer, writer->part_start + left_out_place(left_out, writer->row));
        fill_columns(writer, given, stretch);
        add_as_given(writer, stretch, rest);
        writer->row += stretch, count -= stretch;
        for (int c = 0; c < given && count > 0; c++)
            rest[c].values = cell_at(&plan->columns[c], rest[c], stretch);
    }
}

void table_writer_add_matrix(TableWriter *writer, int64_t count, const void *values) {
    const OutputColumn *columns = writer->plan.columns;
    const int width = writer->plan.column_count;
    if (writer->plan.as_matrix && writer->format->add_matrix && !writer->fillers) {
        writer->format->add_matrix(writer, count, values);
        writer->next_row += count;
        return;
    }
    for (int c = 0; c < width; c++)
        writer->cells[c] = (Cells){cell_at(columns, (Cells){.values = values}, c), width};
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
    const Table *table = writer->plan.rows_of;
    if (writer->fillers && writer->row == table->rows.first + table->rows.count)
        fill_up_to(writer, writer->part_end);
    TRY(check_row_count(writer, writer->next_row == writer->part_end));
    return writer->format->end_part(writer);
}

Status table_writer_commit(TableWriter *writer) {
    TRY(check_row_count(writer, writer->rows_in_parts == writer->plan.total_rows));
    return writer->format->commit(writer);
}

void table_writer_discard(TableWriter *writer) {
    if (writer->state)
        writer->format->discard(writer->state);
    arena_release(&writer->arena);
    writer->state = NULL;
}
