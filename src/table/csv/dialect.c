#include "table/csv/dialect.h"

#include "table/csv/header.h"
#include "text/text_pool.h"
#include "text/unicode.h"

// Keeps the header's lines, to know them when they come again.
static void keep_lines(Table *table, const Preview *preview, const Header *header,
                       Dialect *dialect) {
    const PreviewRow *first = &preview->rows[header->row], *end = preview->rows + preview->count;
    dialect->repeats = ARENA_ARRAY(&table->arena, HeaderLine, header->lines);
    for (const PreviewRow *row = first; row < end && row->number < first->number + header->lines;
         row++) {
        Span *cells = ARENA_ARRAY(&table->arena, Span, row->count);
        TextPool pool = {0};
        for (int k = 0; k < row->count && cells; k++) {
            char *text = text_pool_take(&pool, &table->arena, row->cells[k].length + 1);
            if (text)
                cells[k] = (Span){memcpy(text, row->cells[k].text, row->cells[k].length),
                                  row->cells[k].length};
        }
        if (dialect->repeats && header->is_unlike_data && (row == first || row_has_word(row)))
            dialect->repeats[dialect->repeat_count++] = (HeaderLine){row->count, cells};
    }
}

bool dialect_is_header(const Dialect *dialect, const Records *records) {
    for (int i = 0; i < dialect->repeat_count; i++) {
        const HeaderLine *line = &dialect->repeats[i];
        int k = line->count == records->count ? line->count - 1 : -1;
        while (k > 0 && span_equals(span_trim(records->fields[k]), line->cells[k]))
            k--;
        // A part that was joined on may start with a byte-order mark.
        Span first = span_trim(records->fields[0]);
        if (k == 0 &&
            (span_take(&first, UTF8_BYTE_ORDER_MARK "\"") ||
             (span_take(&first, UTF8_BYTE_ORDER_MARK), span_equals(first, line->cells[0]))))
            return true;
    }
    return false;
}

static Status find_data(Stream *stream, int lines, Dialect *dialect) {
    SCOPED(records_release) Records records = {.stream = stream, .separator = dialect->separator};
    records_seek(&records, dialect->data_offset);
    for (int line = 0; line < lines; line++)
        TRY(records_locate(&records, records_next(&records)));
    return records_peek(&records, &dialect->data_offset);
}

static Status take_header(Table *table, const Preview *preview, const Header *found,
                          Dialect *dialect) {
    keep_lines(table, preview, found, dialect);
    PreviewRow header = preview->rows[found->row];
    if (found->is_comment_marked)
        header.cells++, header.count--, header.used--;
    else if (header.is_comment && header.cells[0].length > 2)
        span_take(&header.cells[0], "# ");
    const int shift = found->lacks_first_name;
    dialect->field_count = header.count + shift;
    dialect->fewest_fields =
        (int)max_i64(header.used + shift, min_i64(preview->width, header.count));
    TRY(table_make_columns(table, dialect->field_count));
    for (int c = 0; c < table->column_count; c++)
        table_name_column(table, c, c < shift ? span_of("") : header.cells[c - shift]);
    const PreviewRow *below = &preview->rows[found->row + 1];
    const bool has_subheadings =
        found->row + 1 < preview->count && below->number < header.number + found->lines;
    for (int k = 0; has_subheadings && k < below->count && k < header.count; k++)
        table->columns[k + shift].subheading =
            arena_printf(&table->arena, "%s", excerpt_of(below->cells[k]).text);
    return arena_status(&table->arena);
}

static Status check_header_length(Table *table, const Preview *preview, const Header *header) {
    const PreviewRow *row = &preview->rows[header->row + 1];
    if (header->holds_data) {
        json_object_set_new(table->layout, "header_holds_data", json_true());
        table_remark(table,
                     "the row under the names, which starts with '%s', looks like data, but "
                     "--header-lines %d skips it",
                     excerpt_of(row->cells[0]).text, header->lines);
    }
    if (header->likely_lines == 0)
        return STATUS_OK;
    int k = 0;
    while (k + 1 < row->count && !kind_is_word(row->kinds[k]))
        k++;
    return REFUSE("%s: the row under the names, which holds '%s', looks like more of the header; "
                  "give --header-lines %d if it is, --skip-lines if the real names are further "
                  "down, or --header-lines 1 if it is data",
                  table->path, excerpt_of(row->cells[k]).text, header->likely_lines);
}

// Passes a byte-order mark, the lines to be skipped, and the line "sep=;" that Excel honours.
static Status find_start(Stream *stream, const ReadOptions *options, int64_t *start,
                         char *delimiter) {
    char first[9] = "";
    TRY(stream_read(stream, 0, min_i64(sizeof first, stream->size), first));
    Span rest = {first, sizeof first};
    *start = span_take(&rest, UTF8_BYTE_ORDER_MARK) ? 3 : 0;
    const bool is_hint = span_take(&rest, "sep=") && rest.text[0] &&
                         strchr(",;\t| ", rest.text[0]) &&
                         (rest.text[1] == '\r' || rest.text[1] == '\n');
    *delimiter = is_hint && !options->delimiter ? rest.text[0] : options->delimiter;
    SCOPED(records_release) Records records = {.stream = stream};
    records_seek(&records, *start);
    for (int64_t line = 0; line < max_i64(options->skip_lines, is_hint) && *start < stream->size;
         line++) {
        TRY(records_skip_line(&records));
        *start = records.start + records.position;
    }
    return STATUS_OK;
}

static Status refuse_empty(const Table *table, Stream *stream, const Preview *preview) {
    SCOPED(records_release) Records records = {.stream = stream, .separator = preview->separator};
    records_seek(&records, preview->end);
    TRY(records_locate(&records, records_next(&records)));
    return REFUSE("%s has no rows: it is empty%s", table->path,
                  table->rules->options.skip_lines > 0 ? " below the lines that --skip-lines passes"
                                                       : "; check the step that wrote it");
}

Status dialect_detect(Table *table, Stream *stream, Dialect *dialect) {
    const ReadOptions *options = &table->rules->options;
    SCOPED(preview_release) Preview preview = {0};
    int64_t start = 0;
    char delimiter = '\0';
    TRY(find_start(stream, options, &start, &delimiter));
    TRY(preview_best(stream, start, table->rules, delimiter, &preview));
    if (preview.count == 0)
        return refuse_empty(table, stream, &preview);
    Header header;
    TRY(header_find(&preview, options, &header));
    const PreviewRow *row = &preview.rows[header.row];
    *dialect = (Dialect){.separator = preview.separator,
                         .data_offset = row->offset,
                         .field_count = row->count,
                         .fewest_fields = row->count};
    if (header.row > 0)
        dialect->title_lines = stream_line_number(stream, row->offset) - 1;
    if (header.has_names == HEADER_AUTO)
        return REFUSE("%s: the first row, which starts with '%s', could be names or data; give "
                      "--header yes or --header no",
                      table->path, excerpt_of(row->cells[0]).text);
    const Span last = preview.rows[preview.count - 1].cells[0];
    if (!delimiter && !options->known && holds_aligned_numbers(last))
        return REFUSE("%s: '%s' could be one cell or several; if spaces separate the columns, give "
                      "--delimiter space and quote the cells that hold one, and otherwise name the "
                      "real --delimiter",
                      table->path, excerpt_of(last).text);
    if (header.lacks_a_name)
        return REFUSE("%s: the rows have one cell more than the header, and it cannot be told "
                      "whether the first or the last lacks a name; add that name to the header, or "
                      "give --skip-lines %s --header no",
                      table->path, text_count(stream_line_number(stream, row->offset)).text);
    if (header.has_names == HEADER_NO && header.row == 0)
        dialect->data_offset = start; // rows of bare delimiters have places there too
    if (header.has_names == HEADER_NO)
        return table_make_columns(table, row->count);
    TRY(check_header_length(table, &preview, &header));
    TRY(take_header(table, &preview, &header, dialect));
    return find_data(stream, header.lines, dialect);
}
