#include "table/reader.h"

#include "base/text.h"
#include "store/json.h"
#include "table/parts/index.h"
#include "table/reading.h"
#include "table/stream.h"
#include "text/transcoder.h"

const char *column_type_name(ColumnType type) {
    static const char *const names[] = {"number", "boolean", "time", "text"};
    return names[type];
}

Status table_begin(Comm comm, const char *path, const ReadOptions *options, Table *table) {
    *table = (Table){.owner = table, .comm = comm, .layout = json_object()};
    table->path = arena_printf(&table->arena, "%s", path);
    table->rules = cell_rules_make(&table->arena, options);
    SCOPED(transcoder_close) Transcoder *transcoder = NULL;
    if (options && options->encoding && !options->part)
        TRY(transcoder_open(options->encoding, &transcoder));
    return table->layout ? arena_status(&table->arena) : FAIL("out of memory opening %s", path);
}

void table_close(Table *table) {
    if (table->is_borrowed)
        return;
    if (table->reader && table->reader->close)
        table->reader->close(table->state);
    stream_close(&table->stream);
    json_decref(table->layout);
    arena_release(&table->arena);
    *table = (Table){0};
}

void table_remark(Table *table, const char *format, ...) {
    char remark[ERROR_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(remark, sizeof remark, format, arguments);
    va_end(arguments);
    table->remark =
        arena_printf(&table->arena, "%s%s %s", table->remark ? table->remark : table->path,
                     table->remark ? ";" : ":", remark);
}

Status table_make_columns(Table *table, int64_t count) {
    if (count > TABLE_MAX_COLUMNS)
        return REFUSE("%s has more than the limit of %s columns; if its rows and columns are "
                      "swapped, transpose it",
                      table->path, text_count(TABLE_MAX_COLUMNS).text);
    if (count < 1)
        return REFUSE("%s has no columns", table->path);
    table->column_count = (int)count;
    table->columns = ARENA_ARRAY(&table->arena, Column, count);
    return arena_status(&table->arena);
}

Status table_shape_as_array(Table *table, int rank, const int64_t *sizes) {
    if (rank < 1 || rank > 4)
        return REFUSE("%s holds an array of %d dimensions; a table has 1 or 2, and images 3 or 4",
                      table->path, rank);
    int64_t width = 1;
    for (int i = 1; i < rank; i++)
        width *= min_i64(sizes[i], TABLE_MAX_COLUMNS + 1);
    TRY(table_make_columns(table, width));
    table->rows = range_of_rank(table->comm, sizes[0]);
    if (rank > 2)
        table->image = (ImageShape){(int)sizes[1], (int)sizes[2], rank > 3 ? (int)sizes[3] : 1};
    return STATUS_OK;
}

RowName table_name_place(const Table *table, int64_t place) {
    RowName name;
    if (table->reader->locate_row)
        table->reader->locate_row(table->state, place, &name);
    else
        snprintf(name.text, sizeof name.text, "%s", text_count(place + 1).text);
    return name;
}

RowName table_name_row(const Table *table, int64_t row) {
    return table_name_place(table, left_out_place(&table->left_out, row));
}

static const struct {
    const char *key, *one, *several;
} left_out_words[ROW_KINDS] = {
    [ROW_EMPTY] = {"empty", "empty row", "empty rows"},
    [ROW_HEADER] = {"headers", "line that repeats the header", "lines that repeat the header"},
    [ROW_TOTAL] = {"totals", "row of totals", "rows of totals"},
    [ROW_NOTE] = {"notes", "line of notes", "lines of notes"}};

static PRINTF_LIKE(2) void append(char *note, const char *format, ...) {
    const size_t used = strlen(note);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note + used, ERROR_MESSAGE_SIZE - used, format, arguments);
    va_end(arguments);
}

bool table_note(const Table *table, char note[ERROR_MESSAGE_SIZE]) {
    const ReadOptions *options = &table->rules->options;
    const LeftOut *left_out = &table->left_out;
    const int64_t titles = json_integer_value(json_object_get(table->layout, "skipped_lines"));
    const char *joint = ":";
    snprintf(note, ERROR_MESSAGE_SIZE, "%s", table->path);
    if (table->parts && table->parts->skipped) {
        append(note, ": skipped %s", table->parts->skipped);
        joint = ";";
    }
    if (titles > 0 && !options->has_skip_lines) {
        append(note,
               "%s the table starts at line %s, and what is above is taken for a title (see "
               "--skip-lines)",
               joint, text_count(titles + 1).text);
        joint = ";";
    }
    if (table->rules->delimiter && !table->has_names && options->header == HEADER_AUTO &&
        !(options->known && !options->known->has_names)) {
        append(note,
               "%s no header was found, so columns are named by position, from 0 (see --header)",
               joint);
        joint = ";";
    }
    if (json_object_get(table->layout, "unwritten_values")) {
        append(note, "%s some values were never written, and are read as missing", joint);
        joint = ";";
    }
    if (table->real_empty_rows > 0) {
        append(note, "%s %s %s taken for data (see --empty-rows)", joint,
               text_count(table->real_empty_rows).text,
               table->real_empty_rows > 1 ? "rows without any value are"
                                          : "row without any value is");
        joint = ";";
    }
    int64_t named = 0;
    for (int kind = 0; kind < ROW_KINDS; kind++) {
        const int64_t count = left_out->by_kind[kind];
        if (count == 0)
            continue;
        named += count;
        append(note, "%s %s %s", named > count && named == left_out->count ? " and" : joint,
               text_count(count).text,
               count > 1 ? left_out_words[kind].several : left_out_words[kind].one);
        joint = ",";
    }
    if (left_out->count > 0)
        append(note, " %s left out (%srow %s); results keep a place for %s",
               left_out->count > 1 ? "are" : "is", left_out->count > 1 ? "the first is " : "",
               table_name_place(table, left_out->runs[0].place).text,
               left_out->count > 1 ? "each" : "it");
    return joint[0] != ':';
}

static json_t *describe_left_out(const LeftOut *left_out) {
    json_t *counts = json_object();
    for (int kind = 0; kind < ROW_KINDS; kind++)
        json_object_set_new(counts, left_out_words[kind].key,
                            json_integer(left_out->by_kind[kind]));
    return counts;
}

json_t *table_describe(const Table *table) {
    json_t *description = json_pack("{s:o, s:I, s:i}", "path", json_text(table->path), "rows",
                                    (json_int_t)table->rows.total, "columns", table->column_count);
    json_object_update(description, table->layout);
    if (table->rules->delimiter)
        json_object_set_new(description, "empty_rows",
                            json_integer(table->left_out.by_kind[ROW_EMPTY]));
    if (table->left_out.count > 0)
        json_object_set_new(description, "left_out", describe_left_out(&table->left_out));
    const ImageShape image = table->image;
    if (image.height > 0)
        json_object_set_new(description, "image",
                            json_pack("[i, i, i]", image.height, image.width, image.channels));
    return description;
}
