#include "table/csv/dialect.h"

#include "table/csv/preview.h"
#include "text/number_text.h"
#include "text/unicode.h"

enum { MAX_TITLE_ROWS = 100 };

// What the later rows of the preview, which are surely data, hold in each column.
typedef struct {
    const Preview *preview;
    bool *is_typed, *has_fraction; // typed: mostly numbers, times or booleans
    int typed_count, used;
} Body;

static Status study_body(const Preview *preview, Arena *arena, Body *body) {
    *body = (Body){.preview = preview,
                   .is_typed = ARENA_ARRAY(arena, bool, preview->width),
                   .has_fraction = ARENA_ARRAY(arena, bool, preview->width)};
    TRY(arena_status(arena));
    for (int k = 0; k < preview->width; k++) {
        int typed = 0, words = 0;
        for (int i = preview->count / 2; i < preview->count; i++) {
            const PreviewRow *row = &preview->rows[i];
            if (row->count != preview->width)
                continue;
            words += kind_is_word(row->kinds[k]);
            typed += !kind_is_word(row->kinds[k]) && row->kinds[k] != KIND_MISSING;
            body->has_fraction[k] |= kind_is_number(row->kinds[k]) && row->kinds[k] != KIND_NUMBER;
            body->used = (int)max_i64(body->used, row->used);
        }
        body->is_typed[k] = typed > 0 && typed >= words;
        body->typed_count += body->is_typed[k];
    }
    return STATUS_OK;
}

// R leaves the first column's name out, so its header has one field fewer.
static int shift_of(const Body *body, const PreviewRow *row) {
    return row->count == body->preview->width - 1 && body->used == body->preview->width;
}

// What a row holds above the typed columns.
typedef struct {
    int words, values, fractions;
} Heading;

static Heading heading_of(const Body *body, const PreviewRow *row) {
    Heading heading = {0};
    const int shift = shift_of(body, row);
    for (int k = 0; k < row->count && k + shift < body->preview->width; k++) {
        if (!body->is_typed[k + shift] || row->kinds[k] == KIND_MISSING)
            continue;
        heading.words += kind_is_word(row->kinds[k]);
        heading.values += !kind_is_word(row->kinds[k]);
        heading.fractions += kind_is_number(row->kinds[k]) && row->kinds[k] != KIND_NUMBER;
    }
    return heading;
}

static bool is_full(const Body *body, const PreviewRow *row) {
    return row->used <= body->preview->width && row->used + shift_of(body, row) >= body->used &&
           (row->filled > 1 || body->used <= 2);
}

static bool is_plain_header(const Body *body, const PreviewRow *row) {
    const Heading heading = heading_of(body, row);
    return is_full(body, row) && heading.words > heading.values;
}

static bool has_header_below(const Body *body, int i) {
    const Preview *preview = body->preview;
    for (int j = i + 1; j < preview->count && j < MAX_TITLE_ROWS; j++) {
        const PreviewRow *row = &preview->rows[j];
        if (is_full(body, row) && !row->is_comment && !row->is_prose)
            return body->typed_count == 0 || is_plain_header(body, row);
    }
    return false;
}

static bool is_title(const Body *body, int i) {
    const Preview *preview = body->preview;
    const PreviewRow *row = &preview->rows[i], *next = row + 1;
    if (i + 1 == preview->count)
        return false;
    // numpy.savetxt writes "# a b c" directly above the numbers.
    if (row->is_comment && row->count == preview->width + 1 &&
        preview->separator.delimiter == ' ' && !next->is_comment &&
        heading_of(body, next).words == 0)
        return false;
    if (row->is_comment && heading_of(body, row).values == 0 && body->typed_count > 0)
        return next->is_comment || !is_full(body, row) || is_plain_header(body, next);
    if (preview->width == 1)
        return false;
    if (row->count == 1 || (row->is_comment && row->count != preview->width))
        return row->kinds[0] == KIND_WORD || has_header_below(body, i);
    if (is_full(body, row))
        return body->typed_count > 0 && has_header_below(body, i) &&
               (row->is_prose || row->count < preview->width || heading_of(body, row).words == 0 ||
                preview->separator.delimiter == ' ');
    return has_header_below(body, i) &&
           (body->typed_count > 0 || 2 * row->filled <= body->used || row->count < body->used);
}

// How many of a row's last cells count up by one, and from where.
static int counting_cells(const PreviewRow *row, double *first) {
    int length = 0;
    double value;
    for (int k = row->used - 1; k >= 0; k--, length++) {
        if (row->kinds[k] != KIND_NUMBER || !number_parse(row->cells[k], &value) ||
            (length > 0 && value != *first - 1))
            break;
        *first = value;
    }
    return length;
}

static int count_recurring(const Preview *preview, int i) {
    const PreviewRow *row = &preview->rows[i];
    int recurring = 0;
    for (int k = 0; k < row->count; k++) {
        bool recurs = false;
        for (int j = i + 1; j < preview->count && !recurs; j++)
            recurs =
                k < preview->rows[j].count && span_equals(row->cells[k], preview->rows[j].cells[k]);
        recurring += recurs && row->cells[k].length > 0;
    }
    return recurring;
}

// pandas names unnamed columns 0, 1, 2, and wide tables have years for names.
static HeaderChoice judge_numbers(const Body *body, int i) {
    const PreviewRow *row = &body->preview->rows[i];
    double first = -1, first_below = -1;
    const int length = counting_cells(row, &first);
    if (length == 0 || (i + 1 < body->preview->count && length > 1 &&
                        counting_cells(row + 1, &first_below) >= length))
        return HEADER_NO;
    bool has_fraction = false;
    for (int k = row->used - length; k < row->used && k < body->preview->width; k++)
        has_fraction |= body->has_fraction[k];
    if (first == 0 && length == row->filled) {
        if (length < row->used || length > 3 || (length > 1 && has_fraction))
            return HEADER_YES;
        return length > 1 || has_fraction ? HEADER_AUTO : HEADER_NO;
    }
    if (first >= 1800 && first <= 2100 && length > 1 && length == heading_of(body, row).values)
        return length > 2 || has_fraction ? HEADER_YES : HEADER_AUTO;
    return HEADER_NO;
}

// HEADER_AUTO when it cannot be told.
static HeaderChoice judge_header(const Body *body, int i) {
    const PreviewRow *row = &body->preview->rows[i];
    const Heading heading = heading_of(body, row);
    if (heading.words > 0)
        return heading.fractions < heading.words ? HEADER_YES : HEADER_AUTO;
    if (heading.values > 0)
        return judge_numbers(body, i);
    // A column of numbers in which the preview's later rows are all missing.
    for (int k = 0; k < row->count; k++)
        if (row->kinds[k] == KIND_POINT)
            return HEADER_NO;
    if (body->typed_count > 0 && row->count == body->preview->width)
        return body->typed_count == 1 && body->is_typed[0] && row->cells[0].length == 0 &&
                       count_recurring(body->preview, i) == 0
                   ? HEADER_YES
                   : HEADER_NO;
    return 2 * count_recurring(body->preview, i) > row->filled ? HEADER_NO : HEADER_YES;
}

// Row labels all differ and are not measurements.
static bool starts_with_labels(const Preview *preview, int first) {
    for (int i = first; i < preview->count; i++) {
        const CellKind kind = preview->rows[i].kinds[0];
        if (kind_is_number(kind) && kind != KIND_NUMBER)
            return false;
        for (int j = first; j < i; j++)
            if (span_equals(preview->rows[i].cells[0], preview->rows[j].cells[0]))
                return false;
    }
    return true;
}

static Status take_header(Table *table, const Body *body, int i, Dialect *dialect) {
    const Preview *preview = body->preview;
    PreviewRow header = preview->rows[i];
    // numpy.savetxt puts "# " before the names.
    if (header.is_comment && header.count == preview->width + 1 && header.cells[0].length == 1)
        header.cells++, header.count--, header.used--;
    else if (header.is_comment && header.cells[0].length > 2)
        span_take(&header.cells[0], "# ");
    const int shift = shift_of(body, &header) && starts_with_labels(preview, i + 1);
    dialect->field_count = header.count + shift;
    dialect->fewest_fields =
        (int)max_i64(header.used + shift, min_i64(preview->width, header.count));
    dialect->data_offset = i + 1 < preview->count ? preview->rows[i + 1].offset : preview->end;
    TRY(table_make_columns(table, dialect->field_count));
    for (int c = 0; c < table->column_count; c++)
        table_name_column(table, c, c < shift ? span_of("") : header.cells[c - shift]);
    return arena_status(&table->arena);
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
    Body body;
    TRY(study_body(&preview, &preview.arena, &body));
    int first = 0;
    while (!options->has_skip_lines && is_title(&body, first))
        first++;
    const PreviewRow *row = &preview.rows[first];
    *dialect = (Dialect){.separator = preview.separator,
                         .data_offset = row->offset,
                         .field_count = row->count,
                         .fewest_fields = row->count};
    if (first > 0)
        dialect->title_lines = records_line_number(stream, row->offset) - 1;
    const HeaderChoice header = options->header ? options->header : judge_header(&body, first);
    if (header == HEADER_AUTO)
        return REFUSE("%s: the first row, which starts with '%s', could be names or data; give "
                      "--header yes or --header no",
                      table->path, excerpt_of(row->cells[0]).text);
    return header == HEADER_YES ? take_header(table, &body, first, dialect)
                                : table_make_columns(table, row->count);
}
