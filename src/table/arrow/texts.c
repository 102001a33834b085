// One cell as the text that a scan wants.
#include "table/arrow/cells.h"

#include "text/unicode.h"

#include <stdio.h>

Status arrow_check_cell(const Table *table, int64_t row, int column, Span cell) {
    if (cell.length >= 0 && cell.length <= TABLE_LONGEST_LINE)
        return STATUS_OK;
    return REFUSE("%s, column '%s': row %s is %s", table->path, table->columns[column].name,
                  table_name_place(table, row).text,
                  cell.length < 0 ? "damaged; save the table again"
                                  : "longer than a row may be; shorten or remove it");
}

static bool is_readable(Span bytes) {
    for (int i = 0; i < bytes.length; i++)
        if ((unsigned char)bytes.text[i] < ' ')
            return false;
    return utf8_is_valid(bytes);
}

// The text is empty if memory runs out.
static Span hexadecimal(Span bytes, bool is_uuid, Arena *arena) {
    char *text = ARENA_ARRAY(arena, char, 2 * bytes.length + 5);
    if (!text)
        return span_of("");
    int length = is_uuid ? 0 : sprintf(text, "0x");
    for (int i = 0; i < bytes.length; i++) {
        if (is_uuid && i >= 4 && i <= 10 && i % 2 == 0)
            text[length++] = '-';
        text[length++] = "0123456789abcdef"[(unsigned char)bytes.text[i] >> 4];
        text[length++] = "0123456789abcdef"[bytes.text[i] & 15];
    }
    return (Span){text, length};
}

// Older writers of Parquet store text as bytes, so bytes that can be read are text.
static Span plain_text(const Scan *scan, const ArrowType *type, Span cell, char *out,
                       Arena *arena) {
    if (type->kind == ARROW_UUID || (type->kind == ARROW_BINARY && !is_readable(cell)))
        return hexadecimal(cell, type->kind == ARROW_UUID, arena);
    return type->kind >= ARROW_TEXT ? cell
           : scan->copy.is_copy     ? arrow_format_copy(type, cell, out)
                                    : arrow_format(type, cell, out);
}

static Span stored_text(const ArrowType *type, Span cell, char *out, Arena *arena) {
    if (type->kind >= ARROW_DATE && type->kind <= ARROW_DURATION)
        return arrow_format(&(ArrowType){.kind = ARROW_SIGNED}, cell, out);
    return type->kind == ARROW_TEXT     ? cell
           : type->kind < ARROW_DECIMAL ? arrow_format(type, cell, out)
                                        : hexadecimal(cell, false, arena);
}

// A copy keeps an empty string and NA, which a join tells from a null. Only among booleans would NA
// then be read otherwise.
static Status put_stored(Scan *scan, int row, int column, const ArrowType *type, Span cell,
                         Arena *arena) {
    CellRules rules = *scan->table->rules;
    rules.has_no_missing_words =
        scan->table->columns[column].type != COLUMN_BOOLEAN || type->kind < ARROW_TEXT;
    const char **kept = &scan->texts[row * scan->as_texts.count + scan->text_slots[column]];
    char out[ARROW_TEXT_SIZE];
    *kept = NULL;
    if (!scan->copy.is_key &&
        (rules.options.missing_words.count > 0 || !rules.has_no_missing_words)) {
        const Span text = span_trim(plain_text(scan, type, cell, out, arena));
        if (text.length > 0 && cell_is_missing(&rules, text))
            return STATUS_OK;
    }
    const Span text = stored_text(type, cell, out, arena);
    return type->kind == ARROW_FLOAT && text.length == 0 ? STATUS_OK
                                                         : scan_keep_text(scan, text, kept);
}

// Zero bytes may pad a text. One inside it would end it early, and join texts that differ.
static Status strip_padding(const Scan *scan, int row, int column, Span *cell) {
    while (cell->length > 0 && cell->text[cell->length - 1] == '\0')
        cell->length--;
    if (!memchr(cell->text, '\0', cell->length))
        return STATUS_OK;
    const Table *table = scan->table;
    return REFUSE("%s, column '%s': row %s holds a zero byte inside its text; correct it, or leave "
                  "the column out",
                  table->path, table->columns[column].name,
                  table_name_place(table, scan->first + row).text);
}

Status arrow_put_cell(Scan *scan, int row, int column, const ArrowType *type, Span cell) {
    TRY(arrow_check_cell(scan->table, scan->first + row, column, cell));
    if (!cell.text)
        return scan_put_cell(scan, row, column, span_of(""));
    if (type->kind == ARROW_TEXT)
        TRY(strip_padding(scan, row, column, &cell));
    if (type->kind == ARROW_TEXT && !scan->copy.is_typed)
        return scan_put_cell(scan, row, column, cell);
    SCOPED_ARENA(scratch);
    char out[ARROW_TEXT_SIZE];
    if (scan->copy.is_typed && scan->text_slots[column] >= 0 &&
        scan->table->columns[column].stored.format)
        TRY(put_stored(scan, row, column, type, cell, &scratch));
    else
        TRY(scan_put_cell(scan, row, column, plain_text(scan, type, cell, out, &scratch)));
    return arena_status(&scratch);
}
