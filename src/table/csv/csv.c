// Delimited text. Opening it reads all of it, each rank a range of bytes, to check it, count the
// rows and find the columns' types. A scan then parses the rank's own rows again.
#include "table/formats.h"

#include "base/text.h"
#include "store/json.h"
#include "table/cells/evidence.h"
#include "table/csv/dialect.h"
#include "table/encoding.h"
#include "table/reading.h"
#include "text/number_text.h"
#include "text/plain_number.h"

#include <stdlib.h>

enum { ROWS_BETWEEN_MARKS = 512 };

typedef struct {
    int64_t place, offset;
} Mark;

typedef struct {
    Dialect dialect;
    int *fields; // for each column
    Records records;
    RowRange indexed;              // the places that start in this rank's bytes
    int64_t *marks, mark_capacity; // the offsets of some of those
    Mark home;                     // at or shortly before this rank's first row
    int64_t next_place;            // -1 when the records are elsewhere
} TextTable;

// The rows that start in [start, limit).
typedef struct {
    int64_t start, limit;
    int64_t end; // where the next row starts; -1 after a fault
    int64_t rows, places;
    RunList left_out;
    Evidence *evidence;
    Arena arena;
} TextRange;

static void range_release(TextRange *range) {
    run_list_release(&range->left_out);
    arena_release(&range->arena);
}

static Status check_width(TextTable *text, bool has_header) {
    Records *r = &text->records;
    const Dialect *dialect = &text->dialect;
    bool fits = r->count >= dialect->fewest_fields;
    for (int k = dialect->field_count; k < r->count && fits; k++)
        fits = span_trim(r->fields[k]).length == 0;
    if (!fits)
        return RECORD_FAULT(
            r, "it has %d field%s, but %s has %d; %s, or see --delimiter and --skip-lines",
            r->count, r->count == 1 ? "" : "s", has_header ? "the header" : "the first row",
            dialect->field_count,
            r->count > dialect->field_count ? "quote any cell that holds the delimiter"
            : r->start + r->position + 2 >= r->stream->size
                ? "if the file is not cut short, complete or remove this last line"
                : "complete or remove the line");
    return STATUS_OK;
}

static Status leave_mark(TextTable *text, int64_t count) {
    if (count == text->mark_capacity) {
        int64_t *marks = realloc(text->marks, (2 * count + 16) * sizeof *marks);
        if (!marks)
            return FAIL("out of memory reading %s", text->records.stream->path);
        text->marks = marks, text->mark_capacity = 2 * count + 16;
    }
    text->marks[count] = text->records.offset;
    return STATUS_OK;
}

// As in pandas, a line of nothing but blanks has no place.
static bool is_empty_line(const Records *records) {
    return records->count == 1 && records->quoted_count == 0 &&
           span_trim(records->fields[0]).length == 0;
}

static Status index_range(const Table *table, TextRange *range) {
    TextTable *text = table->state;
    Records *records = &text->records;
    memset(range->evidence, 0, table->column_count * sizeof *range->evidence);
    run_list_release(&range->left_out);
    range->rows = range->places = 0;
    range->end = -1;
    records_seek(records, range->start);
    for (int64_t offset;;) {
        TRY(records_peek(records, &offset));
        if (offset >= range->limit) {
            range->end = offset;
            return STATUS_OK;
        }
        TRY(records_next(records));
        if (is_empty_line(records))
            continue;
        const int64_t place = range->places++;
        if (place % ROWS_BETWEEN_MARKS == 0)
            TRY(leave_mark(text, place / ROWS_BETWEEN_MARKS));
        const bool is_blank = records_is_blank(records);
        if (is_blank || dialect_is_header(&text->dialect, records)) {
            run_list_add(&range->left_out, place, is_blank ? ROW_EMPTY : ROW_HEADER);
            continue;
        }
        TRY(check_width(text, table->has_names));
        evidence_add_row(range->evidence, table->rules, range->rows++, records->fields,
                         (int)min_i64(records->count, table->column_count));
    }
}

// Takes the first line that starts in the rank's bytes for the start of a row.
static Status guess_start(const Table *table, TextRange *range) {
    TextTable *text = table->state;
    const int64_t data = text->dialect.data_offset;
    const RowRange bytes = range_of_rank(table->comm, table->stream->size - data);
    range->limit = data + bytes.first + bytes.count;
    range->evidence = ARENA_ARRAY(&range->arena, Evidence, table->column_count);
    TRY(arena_status(&range->arena));
    records_seek(&text->records, data + bytes.first - (bytes.first > 0));
    if (bytes.first > 0)
        TRY(records_skip_line(&text->records));
    return records_peek(&text->records, &range->start);
}

// A guess that fell inside quotes shows when the rank before ends elsewhere, and that range is
// read again. Rank 0 is right from the start, so each round settles at least one more rank, and the
// lowest rank with a fault has met a real one.
static Status index_ranges(const Table *table, TextRange *range) {
    const Comm comm = table->comm;
    TRY(comm_agree(comm, guess_start(table, range)));
    Status status = STATUS_OK;
    for (bool is_stale = true; comm_any(comm, is_stale);) {
        if (is_stale)
            status = index_range(table, range);
        int64_t start = -1;
        comm_send_and_receive(comm, &range->end, comm.rank + 1 < comm.size ? sizeof start : 0,
                              comm.rank + 1, &start, comm.rank > 0 ? sizeof start : 0,
                              comm.rank - 1);
        is_stale = start >= 0 && start != range->start;
        range->start = is_stale ? start : range->start;
    }
    if (comm_sum_below(comm, status != STATUS_OK) == 0)
        status = records_locate(&((TextTable *)table->state)->records, status);
    return comm_agree(comm, status);
}

static Status find_homes(Table *table) {
    const Comm comm = table->comm;
    TextTable *text = table->state;
    SCOPED_ARENA(scratch);
    Mark *homes = ARENA_ARRAY(&scratch, Mark, comm.size);
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (int rank = 1; rank < comm.size; rank++) {
        const int64_t place = table_places_to_scan(table, rank).first;
        const int64_t mark = (place - text->indexed.first) / ROWS_BETWEEN_MARKS;
        if (range_holds(text->indexed, place))
            homes[rank] =
                (Mark){text->indexed.first + mark * ROWS_BETWEEN_MARKS, text->marks[mark]};
    }
    comm_reduce_all(comm, homes, 2 * (int64_t)comm.size, MPI_INT64_T, MPI_SUM);
    text->home = comm.rank > 0 ? homes[comm.rank] : (Mark){0, text->dialect.data_offset};
    return STATUS_OK;
}

// Whether the model has a column that had no name at this position. One that is really called "2"
// does not count.
static bool is_known_unnamed(const Table *table, int position) {
    const KnownColumn *known = reading_at(table->rules->options.known, position);
    for (int k = 0; known && k < table->column_count; k++)
        if (table->columns[k].name && strcmp(table->columns[k].name, known->name) == 0)
            return false;
    return known != NULL;
}

static bool is_unnamed(const Column *column) {
    return column->name && !column->name[0];
}

// An empty column without a name may be one that had cells in the model's table. It is, if the
// unnamed columns beside it are otherwise too few.
static Status model_needs_void(const Table *table, const Evidence *evidence, int field,
                               int position, bool *is_needed) {
    int unnamed = 0, filled = 0, wanted = 0;
    while (field + wanted < table->column_count && is_unnamed(&table->columns[field + wanted]) &&
           is_known_unnamed(table, position + wanted))
        wanted++;
    for (int k = field; wanted > 0 && k < table->column_count && is_unnamed(&table->columns[k]);
         k++, unnamed++)
        filled += evidence[k].longest > 0;
    *is_needed = filled < wanted;
    if (*is_needed && filled > 0 && unnamed > wanted)
        return REFUSE("%s: columns %d to %d have no names, and it cannot be told which of them the "
                      "model knows; remove those that were empty in the training table",
                      table->path, field + 1, field + unnamed);
    return STATUS_OK;
}

// Spreadsheets leave columns with neither a name nor a cell; without a header, only the last ones
// can be told from real columns.
static Status drop_void_columns(Table *table, Evidence *evidence) {
    TextTable *text = table->state;
    text->fields = ARENA_ARRAY(&table->arena, int, table->column_count);
    TRY(arena_status(&table->arena));
    // Another part may have cells in them.
    const bool may_drop = !table->rules->options.part;
    int kept = 0, used = table->column_count;
    while (may_drop && used > 1 && !table->has_names && !is_known_unnamed(table, used - 1) &&
           evidence[used - 1].longest == 0 && !evidence[used - 1].has_missing_word)
        used--;
    for (int k = 0; k < used; k++) {
        const Column column = table->columns[k];
        bool is_kept = !may_drop || !is_unnamed(&column) || evidence[k].longest > 0 ||
                       (kept == 0 && k + 1 == used);
        if (!is_kept)
            TRY(model_needs_void(table, evidence, k, kept, &is_kept));
        if (!is_kept)
            continue;
        text->fields[kept] = k;
        evidence[kept] = evidence[k];
        table->columns[kept++] = column;
    }
    table->column_count = kept;
    return table_settle_names(table);
}

static Status next_place(const Table *table, Records *records) {
    do
        TRY(records_locate(records, records_next(records)));
    while (is_empty_line(records));
    return records->count > 0 ? STATUS_OK : refuse_changed(table->path);
}

static Span cell_of(const TextTable *text, int column) {
    static const char nothing[PLAIN_NUMBER_PADDING];
    const int field = text->fields[column];
    return field < text->records.count ? text->records.fields[field] : (Span){nothing, 0};
}

static Status put_row(const TextTable *text, Scan *scan, int row) {
    double *numbers = scan->numbers + row * scan->as_numbers.count;
    for (int slot = 0; slot < scan->as_numbers.count; slot++) {
        const int column = scan->as_numbers.columns[slot];
        const Span cell = cell_of(text, column);
        const bool has_point = !scan->table->columns[column].style.decimal_comma;
        if (!has_point ||
            !(plain_number_read(cell, &numbers[slot]) || number_parse(cell, &numbers[slot])))
            TRY(scan_put_cell(scan, row, column, cell));
    }
    for (int slot = 0; slot < scan->as_texts.count; slot++) {
        const int column = scan->as_texts.columns[slot];
        const Span cell = records_unpadded(&text->records, cell_of(text, column));
        TRY(scan_put_cell(scan, row, column, cell));
    }
    return STATUS_OK;
}

static Status read_chunk(void *state, Scan *scan) {
    TextTable *text = state;
    const PartFacts *part = scan->table->rules->options.part;
    int64_t place = text->next_place;
    text->next_place = -1;
    if (place < 0 || place > scan->first) {
        records_seek(&text->records, text->home.offset);
        place = text->home.place;
    }
    for (; place < scan->first + scan->count; place++) {
        TRY(next_place(scan->table, &text->records));
        if (part && place == part->first_row)
            text->home = (Mark){place, text->records.offset};
        if (place < scan->first)
            continue;
        if (text->records.count < text->dialect.fewest_fields)
            return refuse_changed(scan->table->path);
        TRY(put_row(text, scan, (int)(place - scan->first)));
    }
    text->next_place = place;
    return STATUS_OK;
}

static void close_text(void *state) {
    TextTable *text = state;
    records_release(&text->records);
    free(text->marks);
}

static Status begin(Table *table, Stream *stream) {
    static const TableReader reader = {
        .read_chunk = read_chunk, .close = close_text, .share_rows = find_homes};
    TextTable *text = ARENA_ARRAY(&table->arena, TextTable, 1);
    TRY(arena_status(&table->arena));
    *text = (TextTable){.next_place = -1};
    table->reader = &reader, table->state = text;
    TRY(dialect_detect(table, stream, &text->dialect));
    table->rules->delimiter = text->dialect.separator.delimiter;
    text->records = (Records){.stream = stream, .separator = text->dialect.separator};
    return STATUS_OK;
}

static void describe(Table *table) {
    const TextTable *text = table->state;
    const Separator separator = text->dialect.separator;
    bool has_comma = false;
    for (int c = 0; c < table->column_count; c++)
        has_comma |= table->columns[c].style.decimal_comma;
    json_object_update_new(
        table->layout,
        json_pack("{s:s, s:s#, s:b, s:s, s:I}", "format", "text", "delimiter", &separator.delimiter,
                  separator.delimiter != NO_DELIMITER, "header", table->has_names, "decimal",
                  has_comma ? "comma" : "point", "skipped_lines",
                  (json_int_t)text->dialect.title_lines + table->rules->options.skip_lines));
}

// A part that has been read through before needs only its dialect.
static Status reopen_part(Table *table, int64_t rows) {
    TextTable *text = table->state;
    SCOPED_ARENA(scratch);
    Evidence *none = ARENA_ARRAY(&scratch, Evidence, table->column_count);
    TRY(arena_status(&scratch));
    table->rows = range_of_rank(table->comm, rows);
    text->home.offset = text->dialect.data_offset;
    TRY(drop_void_columns(table, none));
    describe(table);
    return arena_status(&table->arena);
}

static Status open_text(Table *table, const TableSource *source) {
    const Comm comm = table->comm;
    TRY(table_decode_stream(table));
    TRY(comm_agree(comm, begin(table, source->stream)));
    const PartFacts *part = table->rules->options.part;
    if (part && part->rows > 0)
        return reopen_part(table, part->rows);
    SCOPED(range_release) TextRange range = {0};
    TRY(index_ranges(table, &range));
    TextTable *text = table->state;
    text->indexed = (RowRange){comm_sum_i64(comm, range.places), comm_sum_below(comm, range.places),
                               range.places};
    table->rows = range_of_rank(comm, text->indexed.total);
    TRY(find_homes(table));
    TRY(table_leave_out(table, &range.left_out, text->indexed.first));
    evidence_pool(comm, range.evidence, table->column_count, comm_sum_below(comm, range.rows));
    TRY(comm_agree(comm, drop_void_columns(table, range.evidence)));
    decide_column_types(table, range.evidence, NULL, table->column_count);
    describe(table);
    return comm_agree(comm, arena_status(&table->arena));
}

const TableFormat text_format = {.open = open_text};
