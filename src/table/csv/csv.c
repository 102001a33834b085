// Delimited text. Opening it reads all of it (table/csv/index.h). A scan then parses the rank's own
// rows again.
#include "table/formats.h"

#include "base/text.h"
#include "store/json.h"
#include "table/csv/index.h"
#include "table/encoding.h"
#include "table/reading.h"
#include "table/rows/extra_rows.h"
#include "text/number_text.h"
#include "text/plain_number.h"

#include <stdlib.h>

// A line of the wrong width that is further than this from the end is no note.
enum { MAX_NOTE_LINES = 2000 };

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
        const CellStyle *style = &scan->table->columns[column].style;
        if (style->decimal_comma || style->is_year ||
            !(plain_number_read(cell, &numbers[slot]) || number_parse(cell, &numbers[slot])))
            TRY(scan_put_cell(scan, row, column, cell));
    }
    for (int slot = 0; slot < scan->as_texts.count; slot++) {
        const int column = scan->as_texts.columns[slot];
        const Span cell = cell_of(text, column);
        // pandas keeps the padding of text, so a key must too.
        const bool is_padded =
            scan->copy.is_key && scan->table->columns[column].type == COLUMN_TEXT;
        TRY(scan_put_cell(scan, row, column,
                          is_padded ? records_padded(&text->records, cell)
                                    : records_unpadded(&text->records, cell)));
    }
    return STATUS_OK;
}

static Status read_chunk(void *state, Scan *scan) {
    TextTable *text = state;
    const PartFacts *part = scan->table->rules->options.part;
    int64_t place = text->next_place;
    text->next_place = -1;
    const bool is_in_tail = text->tail.place > text->home.place && text->tail.place <= scan->first;
    // Only left-out rows lie before a rank's home.
    const Mark mark = is_in_tail                        ? text->tail
                      : text->home.place <= scan->first ? text->home
                                                        : (Mark){0, text->dialect.data_offset};
    if (place < mark.place || place > scan->first) {
        records_seek(&text->records, mark.offset);
        place = mark.place;
    }
    for (; place < scan->first + scan->count; place++) {
        TRY(next_place(scan->table, &text->records));
        if (part && place == part->first_row)
            text->home = (Mark){place, text->records.offset};
        if (place < scan->first)
            continue;
        if (text->records.count < text->dialect.fewest_fields) {
            if (records_is_blank(&text->records))
                text->records.count = 0;
            else if (place < text->misfit.place && !scan->copy.is_key) // a note has a key too
                return refuse_changed(scan->table->path);
        }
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
        .read_chunk = read_chunk, .close = close_text, .share_rows = index_find_homes};
    TextTable *text = ARENA_ARRAY(&table->arena, TextTable, 1);
    TRY(arena_status(&table->arena));
    *text = (TextTable){.misfit = {.place = INT64_MAX}, .next_place = -1};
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

static Status retype(Table *table) {
    const TextTable *text = table->state;
    SCOPED_ARENA(scratch);
    Evidence *evidence = ARENA_ARRAY(&scratch, Evidence, text->dialect.field_count);
    TRY(comm_agree(table->comm, arena_status(&scratch)));
    TRY(index_evidence_again(table, evidence));
    for (int c = 0; c < table->column_count; c++) {
        evidence[c] = evidence[text->fields[c]];
        column_forget_type(&table->columns[c]);
    }
    decide_column_types(table, evidence, NULL, table->column_count);
    return comm_agree(table->comm, arena_status(&table->arena));
}

static Status open_text(Table *table, const TableSource *source) {
    const Comm comm = table->comm;
    TRY(table_decode_stream(table));
    TRY(comm_agree(comm, begin(table, source->stream)));
    const PartFacts *part = table->rules->options.part;
    if (part && part->rows > 0)
        return reopen_part(table, part->rows);
    SCOPED_ARENA(scratch);
    Evidence *evidence = ARENA_ARRAY(&scratch, Evidence, table->column_count);
    TRY(comm_agree(comm, arena_status(&scratch)));
    TRY(index_text(table, evidence));
    TRY(comm_agree(comm, drop_void_columns(table, evidence)));
    decide_column_types(table, evidence, NULL, table->column_count);
    TRY(comm_agree(comm, arena_status(&table->arena)));
    const TextTable *text = table->state;
    const ExtraRowSearch search = {.has_no_empty_rows = !text->may_have_empty_rows,
                                   .first_misfit = text->misfit.place,
                                   .retype = retype};
    if (text->misfit.place >= left_out_place(&table->left_out, table->rows.total - MAX_NOTE_LINES))
        TRY(table_seek_extra_rows(table, &search));
    TRY(index_check_misfit(table));
    describe(table);
    return comm_agree(comm, arena_status(&table->arena));
}

const TableFormat text_format = {.open = open_text};
