#include "table/csv/header.h"

#include "text/number_text.h"
#include "text/unicode.h"

enum { MAX_TITLE_ROWS = 100 };

// What the later rows of the preview, which are surely data, hold in each column.
typedef struct {
    const Preview *preview;
    bool *is_typed; // mostly numbers, times or booleans
    bool *has_fraction, *has_time;
    int typed_count, used;
} Body;

static Status study_body(const Preview *preview, Arena *arena, Body *body) {
    *body = (Body){.preview = preview,
                   .is_typed = ARENA_ARRAY(arena, bool, preview->width),
                   .has_fraction = ARENA_ARRAY(arena, bool, preview->width),
                   .has_time = ARENA_ARRAY(arena, bool, preview->width)};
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
            body->has_time[k] |= kind_is_time(row->kinds[k]);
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
        // A date above numbers is a name.
        const bool is_name = kind_is_word(row->kinds[k]) ||
                             (kind_is_time(row->kinds[k]) && !body->has_time[k + shift]);
        heading.words += is_name;
        heading.values += !is_name;
        heading.fractions += kind_is_number(row->kinds[k]) && row->kinds[k] != KIND_NUMBER;
    }
    return heading;
}

static bool is_full(const Body *body, const PreviewRow *row) {
    return row->used <= body->preview->width && row->used + shift_of(body, row) >= body->used &&
           (row->filled > 1 || body->used <= 2);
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

// pandas names unnamed columns 0, 1, 2, and wide tables have successive years for names.
static HeaderChoice judge_counting(const Body *body, int i) {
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
    if (first >= 1800 && first <= 2100 && length > 1 && length >= heading_of(body, row).values)
        return length > 2 || has_fraction ? HEADER_YES : HEADER_AUTO;
    return HEADER_NO;
}

// The plain numbers that a row holds above the typed columns.
typedef struct {
    int count, years, above_fractions;
    bool is_whole, is_monotonic, is_even; // even: its steps are equal
} NumberSeries;

static NumberSeries series_of(const Body *body, const PreviewRow *row) {
    NumberSeries series = {.is_whole = true, .is_monotonic = true, .is_even = true};
    double value, last = 0, step = 0;
    for (int k = 0; k < row->count && k < body->preview->width; k++) {
        if (!body->is_typed[k] || !number_parse(row->cells[k], &value))
            continue;
        step = series.count == 1 ? value - last : step;
        series.is_monotonic &= series.count == 0 || (value - last) * step > 0;
        series.is_even &= series.count == 0 || value - last == step;
        series.is_whole &= row->kinds[k] == KIND_NUMBER;
        series.years += value >= 1800 && value <= 2100;
        series.above_fractions += body->has_fraction[k];
        series.count++;
        last = value;
    }
    return series;
}

// Names may also be census years, years that fall, or the wavelengths of a spectrum.
static HeaderChoice judge_numbers(const Body *body, int i) {
    const PreviewRow *row = &body->preview->rows[i];
    const HeaderChoice counting = judge_counting(body, i);
    const NumberSeries series = series_of(body, row);
    if (counting != HEADER_NO || i + 1 == body->preview->count || series.count == 0 ||
        series.count != heading_of(body, row).values || !series.is_whole || !series.is_monotonic)
        return counting;
    const NumberSeries below = series_of(body, row + 1);
    const bool is_above_fractions = series.above_fractions == series.count;
    if (series.years < series.count || below.years == series.count)
        return series.count > 3 && series.is_even && is_above_fractions && !below.is_even
                   ? HEADER_YES
                   : HEADER_NO;
    if (series.count == 1)
        return is_above_fractions && row->filled > 1 ? HEADER_AUTO : HEADER_NO;
    if (is_above_fractions || (series.is_even && series.count > 2))
        return HEADER_YES;
    return below.years == 0 ? HEADER_AUTO : HEADER_NO;
}

static bool is_plain_header(const Body *body, const PreviewRow *row) {
    const Heading heading = heading_of(body, row);
    if (!is_full(body, row) || heading.words > heading.values)
        return is_full(body, row);
    // Below a title, a row such as 0,1,2,3 could well be data.
    return heading.fractions == 0 && series_of(body, row).years == heading.values &&
           judge_numbers(body, (int)(row - body->preview->rows)) == HEADER_YES;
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

static bool recurs(const Preview *preview, int i, int k, int from) {
    for (int j = from; j < preview->count; j++)
        if (j != i && k < preview->rows[j].count &&
            span_equals(preview->rows[i].cells[k], preview->rows[j].cells[k]))
            return true;
    return false;
}

static int count_recurring(const Preview *preview, int i) {
    int recurring = 0;
    for (int k = 0; k < preview->rows[i].count; k++)
        recurring += preview->rows[i].cells[k].length > 0 && recurs(preview, i, k, i);
    return recurring;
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
        if (row->kinds[k] == KIND_POINT || holds_aligned_numbers(row->cells[k]))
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

// Whether the last rows hold no level that is theirs alone, so that a new one would stand out.
static bool has_few_levels(const Preview *preview, int k) {
    enum { ROWS_ASKED = 20 };
    for (int i = preview->count - 1; i >= preview->count - ROWS_ASKED; i--)
        if (i < 2 || k >= preview->rows[i].count || !recurs(preview, i, k, 0))
            return false;
    return true;
}

// How many of a row's cells say that it is not data: words above numbers, and levels that no other
// row has. It is 0 if any cell says the opposite.
static int count_header_signs(const Body *body, int i) {
    const Preview *preview = body->preview;
    const PreviewRow *row = &preview->rows[i];
    const Heading heading = heading_of(body, row);
    if (heading.fractions > 0 || (heading.values > 0 && heading.values >= heading.words))
        return 0;
    int signs = heading.words;
    for (int k = 0; k < row->count && k < preview->width; k++) {
        if (!kind_is_word(row->kinds[k]))
            continue;
        // A unit may be spelled like a level, but one such cell does not outweigh several others.
        if (recurs(preview, i, k, i) && (body->is_typed[k] || heading.words < 2))
            return 0;
        signs += !body->is_typed[k] && has_few_levels(preview, k);
    }
    return signs;
}

static int count_likely_lines(const Body *body, int first) {
    const Preview *preview = body->preview;
    int lines = 0;
    bool is_sure = false;
    for (int i = first + 1; i + 1 < preview->count && i < first + 5; i++) {
        const int signs = count_header_signs(body, i);
        if (signs == 0)
            break;
        lines = preview->rows[i].number - preview->rows[first].number + 1;
        is_sure |= signs > 1 + (body->typed_count == 0) ||
                   (preview->width > 1 && heading_of(body, &preview->rows[i]).words > 0);
    }
    return is_sure ? lines : 0;
}

// Rows have one cell more than the header: R's row name, or an empty one after a last delimiter.
static void place_spare_cell(const Body *body, Header *header) {
    const Preview *preview = body->preview;
    const PreviewRow *names = &preview->rows[header->row];
    if (header->is_comment_marked || names->count != preview->width - 1 ||
        !starts_with_labels(preview, header->row + 1))
        return;
    int rows = 0, filled = 0;
    bool is_like_r = true;
    for (const PreviewRow *row = names + 1; row < preview->rows + preview->count; row++) {
        if (row->count != preview->width)
            continue;
        rows++, filled += row->used == preview->width;
        is_like_r &= row->has_quoted_label && row->kinds[0] == KIND_NUMBER;
    }
    header->lacks_first_name = 2 * filled > rows || (filled > 0 && is_like_r);
    header->lacks_a_name = !header->lacks_first_name && rows > 0 && (filled > 0 || is_like_r);
}

// The training table's further header lines are skipped only where they are there again.
static int count_known_lines(const Preview *preview, const Reading *known, int i) {
    const PreviewRow *row = &preview->rows[i], *next = row + 1;
    if (known->header_lines < 2 || i + 1 == preview->count)
        return 1;
    int equal = 0;
    for (int k = 0; k < row->count && k < next->count; k++) {
        const KnownColumn *column = reading_find(known, row->cells[k]);
        if (!column || !column->subheading || !column->subheading[0])
            continue;
        if (!span_is(span_of(column->subheading), excerpt_of(next->cells[k]).text))
            return 1;
        equal++;
    }
    return equal > 0 ? known->header_lines : 1;
}

static bool has_word_for_number(const Reading *known, const PreviewRow *row) {
    for (int k = 0; k < row->count; k++) {
        const KnownColumn *column = reading_at(known, k);
        if (column && column->type != COLUMN_TEXT && kind_is_word(row->kinds[k]))
            return true;
    }
    return false;
}

// With a model's names to go by, or its lack of any, nothing is left to the rows below.
static bool find_known_header(const Preview *preview, const ReadOptions *options, Header *header) {
    const Reading *known = options->known;
    if (!known || options->header == HEADER_NO)
        return false;
    if (!known->has_names && known->delimiter && options->header == HEADER_AUTO) {
        int row = 0;
        while (row < header->row &&
               (preview->rows[row].is_comment || preview->rows[row].count != preview->width))
            row++;
        if (has_word_for_number(known, &preview->rows[row]))
            return false;
        header->row = row, header->has_names = HEADER_NO;
        return true;
    }
    const int row = preview_find_names(preview, known, header->row);
    if (row < 0 || (options->has_skip_lines && row > 0))
        return false;
    header->row = row, header->has_names = HEADER_YES;
    header->lines = count_known_lines(preview, known, row);
    return true;
}

// Between spaces, any row of words above another is taken for a title, which with several header
// lines is their first.
static int step_back_to_names(const Body *body, int i, int lines) {
    const PreviewRow *rows = body->preview->rows;
    if (i + 1 == body->preview->count || heading_of(body, &rows[i + 1]).words > 0 || lines < 2 ||
        i < lines - 1 || heading_of(body, &rows[i + 1]).values == 0)
        return i;
    return rows[i - lines + 1].count == rows[i].count ? i - lines + 1 : i;
}

static bool looks_like_data(const Body *body, int i) {
    const Preview *preview = body->preview;
    if (i >= preview->count || !is_full(body, &preview->rows[i]) || count_header_signs(body, i) > 0)
        return false;
    const Heading heading = heading_of(body, &preview->rows[i]);
    return body->typed_count > 0
               ? heading.words == 0 && heading.values > 0 && judge_numbers(body, i) != HEADER_YES
               : 2 * count_recurring(preview, i) > preview->rows[i].filled;
}

Status header_find(const Preview *preview, const ReadOptions *options, Header *header) {
    SCOPED_ARENA(scratch);
    Body body;
    TRY(study_body(preview, &scratch, &body));
    *header = (Header){.lines = 1};
    while (!options->has_skip_lines && is_title(&body, header->row))
        header->row++;
    header->row = step_back_to_names(&body, header->row, (int)options->header_lines);
    const bool is_known = find_known_header(preview, options, header);
    if (options->header_lines > 0)
        header->has_names = HEADER_YES, header->lines = (int)options->header_lines;
    else if (!is_known)
        header->has_names = options->header ? options->header : judge_header(&body, header->row);
    if (header->has_names != HEADER_YES)
        return STATUS_OK;
    if (options->header_lines == 0 && !is_known)
        header->likely_lines = count_likely_lines(&body, header->row);
    header->holds_data = options->header_lines > 1 && looks_like_data(&body, header->row + 1);
    PreviewRow row = preview->rows[header->row];
    header->is_comment_marked =
        row.is_comment && row.count == preview->width + 1 && row.cells[0].length == 1;
    place_spare_cell(&body, header);
    bool is_above_numbers = heading_of(&body, &row).words > 0;
    for (int k = 0; k < row.count && k < preview->width; k++)
        is_above_numbers |= body.has_fraction[k] && row.filled > 1;
    header->is_unlike_data = is_above_numbers || row.filled > (row_has_word(&row) ? 1 : 3);
    return STATUS_OK;
}
