// Columns of a table that is open for reading, as columns to write.
#include "table/writer_formats.h"

#include "store/json.h"
#include "table/reader.h"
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

// The ids of the left-out rows among a rank's places, where they have any.
typedef struct {
    int64_t place;
    const char *text;
} PlacedId;

typedef struct {
    int64_t count;
    PlacedId *ids;
} LeftOutIds;

static int compare_places(const void *place, const void *id) {
    const int64_t first = *(const int64_t *)place, second = ((const PlacedId *)id)->place;
    return (first > second) - (first < second);
}

static void fill_with_own_id(const void *context, int64_t place, void *cell) {
    const LeftOutIds *own = context;
    const PlacedId *id = bsearch(&place, own->ids, own->count, sizeof *id, compare_places);
    *(const char **)cell = id ? id->text : NULL;
}

static bool fits_type(const Column *source, const char *path, const char *text) {
    const char *format = source->copy_format;
    if (!copy_is_typed(path) || source->stored.format || !format || format[0] == 'u')
        return true;
    return format[0] == 'l' && is_same_as_integer(text);
}

// Reads through a copy of the table that leaves nothing out. Only the readers of text and Parquet
// serve places that are no rank's rows.
static Status read_left_out_ids(const IdCopy *copy, const Scan *ids, Arena *arena, LeftOutIds *own,
                                OutputColumn *column) {
    const Table *table = copy->id.table;
    const LeftOut *left_out = &table->left_out;
    const bool has_any_place =
        table->rules->delimiter || strcmp(json_text_at(table->layout, "format"), "parquet") == 0;
    const bool is_sized = !copy_is_typed(copy->path) && !text_ends_with(copy->path, ".csv");
    if (left_out->count == 0 || !has_any_place || is_sized)
        return STATUS_OK;
    Table whole = *table;
    whole.rows = left_out_places(left_out, table->comm, table->rows);
    whole.left_out = (LeftOut){0};
    own->ids = ARENA_ARRAY(arena, PlacedId, whole.rows.count - table->rows.count + 1);
    TRY(comm_agree(table->comm, arena_status(arena)));
    SCOPED(scan_end) Scan scan = {0};
    TRY(scan_begin_unsettled(&whole, (ColumnList){0}, ids->as_texts, &scan));
    scan.is_verbatim = true, scan.copy = ids->copy;
    for (int64_t r = 0; r < left_out->run_count && scan.status == STATUS_OK; r++) {
        const LeftOutRun run = left_out->runs[r];
        const int64_t end = min_i64(run.place + run.count, scan.end);
        for (int64_t place = max_i64(run.place, whole.rows.first);
             place < end && scan.status == STATUS_OK; place += scan.count) {
            scan.status = scan_read_rows(&scan, place, (int)min_i64(end - place, scan.capacity));
            for (int i = 0; i < scan.count && scan.status == STATUS_OK; i++)
                if (scan.texts[i] && fits_type(column->source, copy->path, scan.texts[i]))
                    own->ids[own->count++] =
                        (PlacedId){place + i, arena_printf(arena, "%s", scan.texts[i])};
        }
    }
    column->fill = fill_with_own_id, column->fill_context = own;
    TRY(scan_status(&scan));
    return comm_agree(table->comm, arena_status(arena));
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
    LeftOutIds left_out_ids = {0};
    if (id.column >= 0) {
        TRY(describe_ids(job, &copy, &columns[id.place]));
        TRY(scan_begin_key(id.table, id.column, plan->path, &ids));
        TRY(read_left_out_ids(&copy, &ids, &scratch, &left_out_ids, &columns[id.place]));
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
