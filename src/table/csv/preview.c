#include "table/csv/preview.h"

#include "text/number_text.h"

#include <limits.h>

enum { MAX_ROWS = 200, FEWEST_ROWS = 8, ENOUGH_BYTES = 1 << 17, MAX_BYTES = 1 << 22 };

void preview_release(Preview *preview) {
    arena_release(&preview->arena);
    *preview = (Preview){0};
}

// A mark such as . is a missing cell. But in the first row of several words, "missing" may be a
// name, and a line such as ----- is a title.
static void blank_marks(const Preview *preview, const CellRules *rules, PreviewRow *row) {
    bool is_data = false;
    for (int i = 0; i < preview->count && !is_data; i++)
        is_data = preview->rows[i].filled > 1;
    for (int k = 0; k < row->count && !is_data; k++)
        is_data = row->kinds[k] < KIND_CODE;
    for (int k = 0; k < row->count; k++)
        if (row->kinds[k] == KIND_WORD && cell_is_mark(rules, row->cells[k]) &&
            (row->count > 1 ? is_data || !is_letter(row->cells[k].text[0])
                            : span_is(row->cells[k], ".")))
            row->kinds[k] = KIND_MISSING;
}

static Status keep_row(const Records *records, const CellRules *rules, int number,
                       Preview *preview) {
    const Span *fields = records->fields;
    const int64_t bytes = records->start + records->position - records->offset;
    PreviewRow row = {.offset = records->offset,
                      .number = number,
                      .count = records->count,
                      .malformed_count = records->malformed_count};
    row.is_comment = records->buffer[records->offset - records->start] == '#';
    row.has_quoted_label = records->buffer[records->offset - records->start] == '"' &&
                           records->quoted_count < records->count - 1;
    row.is_prose = row.count > 1 && fields[1].length > 0 && fields[1].text[0] == ' ';
    row.cells = ARENA_ARRAY(&preview->arena, Span, row.count);
    row.kinds = ARENA_ARRAY(&preview->arena, CellKind, row.count);
    char *text = ARENA_ARRAY(&preview->arena, char, bytes);
    TRY(arena_status(&preview->arena));
    for (int i = 0; i < row.count; i++) {
        const Span cell =
            without_white_space(fields[i]).length > 0 ? span_trim(fields[i]) : span_of("");
        bool is_plain;
        row.cells[i] = (Span){memcpy(text, cell.text, (unsigned)cell.length), cell.length};
        row.kinds[i] = cell_kind(rules, cell, &is_plain);
        row.used = cell.length > 0 ? i + 1 : row.used;
        row.filled += cell.length > 0;
        text += cell.length;
    }
    blank_marks(preview, rules, &row);
    preview->rows[preview->count++] = row;
    return STATUS_OK;
}

// Comments count only when there is nothing else. A tie goes to the later row.
static int commonest_width(const Preview *preview) {
    int width = 1, max = 0;
    for (int i = 0; i < preview->count; i++) {
        int votes = 0;
        for (int j = 0; j < preview->count; j++)
            if (preview->rows[j].count == preview->rows[i].count)
                votes += preview->rows[j].is_comment ? 1 : MAX_ROWS;
        if (preview->rows[i].count > 1 && votes >= max)
            width = preview->rows[i].count, max = votes;
    }
    return width;
}

// A fault in the text ends the preview; it is reported when the whole file is read.
static Status take_preview(Stream *stream, int64_t start, const CellRules *rules,
                           Preview *preview) {
    SCOPED(records_release) Records records = {.stream = stream, .separator = preview->separator};
    records_seek(&records, start);
    preview->rows = ARENA_ARRAY(&preview->arena, PreviewRow, MAX_ROWS);
    TRY(arena_status(&preview->arena));
    for (int number = 0;; number = (int)min_i64(number + 1, INT_MAX - 1)) {
        const Status status = records_next(&records);
        if (!records.is_faulty)
            TRY(status);
        preview->end = records.offset;
        const int64_t bytes = preview->count > 0 ? records.offset - preview->rows[0].offset : 0;
        if (records.is_faulty || records.count == 0 || preview->count == MAX_ROWS ||
            (preview->count >= FEWEST_ROWS && bytes > ENOUGH_BYTES) ||
            (preview->count >= 2 && bytes > MAX_BYTES))
            break;
        if (!records_is_blank(&records))
            TRY(keep_row(&records, rules, number, preview));
    }
    preview->width = commonest_width(preview);
    return STATUS_OK;
}

static bool holds_a_delimiter(Span cell) {
    for (const char *delimiter = ",;\t|\""; *delimiter; delimiter++)
        if (memchr(cell.text, *delimiter, cell.length))
            return true;
    return false;
}

// The share of rows that have the usual width, less a penalty for words that another delimiter
// would split. 0 when the separator does not make a table.
static double regularity(const Preview *preview) {
    int rows = 0, matches = 0, first_match = -1;
    double cells = 0, words = 0, doubtful = 0;
    for (int i = 0; i < preview->count; i++) {
        const PreviewRow *row = &preview->rows[i];
        const bool is_short_header =
            first_match < 0 && row->count > 1 && row->count == preview->width - 1;
        if (row->count != preview->width && !is_short_header) {
            rows += !row->is_comment;
            continue;
        }
        first_match = first_match < 0 ? i : first_match;
        rows++, matches++;
        cells += row->count;
        doubtful += row->malformed_count;
        for (int k = 0; k < row->count; k++) {
            words += kind_is_word(row->kinds[k]);
            doubtful += row->kinds[k] == KIND_WORD && holds_a_delimiter(row->cells[k]);
        }
    }
    // Spaces also part the words of a single column of text.
    const bool is_spaced = preview->separator.delimiter == ' ';
    if (preview->width == 1 || (first_match > 0 && 2 * matches < preview->count - first_match) ||
        (first_match > 0 && (matches < 2 || (is_spaced && words > 0.8 * cells))))
        return 0;
    return (double)matches / rows * (1 - 0.45 * doubtful / cells) * (is_spaced ? 0.99 : 1);
}

// A name above values such as 1,5 or 2024-01-01 10:00, which a separator would cut in two.
static bool is_one_column(const Preview *whole_lines, const Preview *best) {
    if (best->count < 2 || best->rows[0].count > 1)
        return false;
    for (int i = 1; i < whole_lines->count; i++)
        if (kind_is_word(whole_lines->rows[i].kinds[0]))
            return false;
    return whole_lines->count > 1;
}

bool holds_aligned_numbers(Span cell) {
    const bool has_padding = memmem(cell.text, cell.length, "  ", 2) != NULL;
    int count = 0;
    for (double value; cell.length > 0; count++) {
        const char *space = memchr(cell.text, ' ', cell.length);
        const int length = space ? (int)(space - cell.text) : cell.length;
        // Groups of digits, such as a telephone number's, have no point and no padding.
        if (!number_parse((Span){cell.text, length}, &value) ||
            (!has_padding && count == 0 && !memchr(cell.text, '.', cell.length)))
            return false;
        cell = span_trim((Span){cell.text + length, cell.length - length});
    }
    return count > (has_padding ? 1 : 2);
}

// Some files set their numbers apart with spaces, and a last column of text with a tab.
static bool is_split_further(const Preview *blanks, const Preview *tabs) {
    if (tabs->separator.delimiter != '\t' || !blanks->separator.merges_blanks || blanks->count == 0)
        return false;
    for (int i = 0; i < blanks->count; i++)
        if (blanks->rows[i].count != blanks->width && !blanks->rows[i].is_comment &&
            (i > 0 || blanks->rows[i].count > 1))
            return false;
    const PreviewRow *last = &tabs->rows[tabs->count - 1];
    for (int k = 0; k < last->count; k++)
        if (holds_aligned_numbers(last->cells[k]))
            return true;
    return false;
}

int preview_find_names(const Preview *preview, const Reading *known, int usual) {
    int best = -1, max = 0;
    for (int i = 0;
         i < preview->count && known->has_names && max < known->count - 1 + (known->count < 3);
         i++) {
        const PreviewRow *row = &preview->rows[i];
        int found = 0, words = 0;
        for (int k = 0; k < row->count; k++) {
            const bool is_name = reading_find(known, row->cells[k]) != NULL;
            found += is_name;
            words += is_name && kind_is_word(row->kinds[k]);
        }
        if (found > max &&
            (words > 0 || (i == usual && found == row->filled && found >= known->count - 1)))
            best = i, max = found;
    }
    return 2 * max >= known->count ? best : -1;
}

// Above any regularity, for a separator that gives the model's own header.
static double familiarity(const Preview *preview, const Reading *known) {
    if (!known || preview->width == 1)
        return 0;
    if (!known->has_names)
        return known->is_delimiter_given && preview->separator.delimiter == known->delimiter;
    const int row = preview_find_names(preview, known, 0);
    if (row < 0 || preview->rows[row].count == 1)
        return 0;
    // A space after a lone name must not split the cells below it.
    if (preview->rows[row].used == 1 && preview->separator.delimiter == ' ')
        return -1;
    return preview->rows[row].filled > 1;
}

static void swap(Preview *a, Preview *b) {
    const Preview kept = *a;
    *a = *b;
    *b = kept;
}

Status preview_best(Stream *stream, int64_t start, const CellRules *rules, char delimiter,
                    Preview *preview) {
    const Reading *known = rules->options.known;
    // In order of preference. A model's may be one that is never guessed.
    const bool is_unusual = known && !strchr("\t;|, \n", known->delimiter);
    const Separator usual[] = {{.delimiter = '\t'},
                               {.delimiter = ';'},
                               {.delimiter = '|'},
                               {.delimiter = ','},
                               {.delimiter = ' ', .merges_blanks = true},
                               {.delimiter = ' '},
                               {.delimiter = is_unusual ? known->delimiter : ','}};
    char text[1 << 16];
    const int64_t size = min_i64(sizeof text, stream->size - start);
    TRY(stream_read(stream, start, size, text));
    double best = 0;
    for (int i = 0; i < LENGTH_OF(usual) - !is_unusual; i++) {
        if (delimiter ? delimiter != ' ' || usual[i].delimiter != ' '
                      : !memchr(text, usual[i].delimiter, size))
            continue;
        SCOPED(preview_release) Preview trial = {.separator = usual[i]};
        TRY(take_preview(stream, start, rules, &trial));
        const double score = regularity(&trial) + familiarity(&trial, known);
        if (score > best || is_split_further(&trial, preview)) {
            best = fmax(best, score);
            swap(preview, &trial);
        }
    }
    if (best == 0) {
        preview->separator =
            delimiter ? (Separator){delimiter, delimiter == ' '} : (Separator){.delimiter = ','};
        TRY(take_preview(stream, start, rules, preview));
        preview->width = delimiter ? preview->width : 1;
    }
    if (delimiter || best == 0 || best > 1 || preview->rows[0].count > 1)
        return STATUS_OK;
    SCOPED(preview_release) Preview whole_lines = {.separator = {.delimiter = NO_DELIMITER}};
    TRY(take_preview(stream, start, rules, &whole_lines));
    if (is_one_column(&whole_lines, preview))
        swap(preview, &whole_lines);
    return STATUS_OK;
}
