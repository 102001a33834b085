#include "table/copy.h"

#include "text/duration_text.h"
#include "text/number_text.h"
#include "text/time_text.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

enum { SECONDS_A_DAY = 86400, EXACT_DIGITS = 15 };

// What some cell of a column is.
enum {
    NOT_INT64 = 1,
    NOT_UINT64 = 2,
    NOT_DOUBLE = 4,
    LONG_DIGITS = 8, // more than a double holds
    NOT_BOOLEAN = 16,
    NOT_TIME = 32,
    DATED = 64,
    UNDATED = 128,
    CLOCKED = 256,
    ZONED = 512,
    LOCAL = 1024,
    NANOSECONDS = 2048,
    FAR_OFF = 4096, // 64 bits of nanoseconds do not reach it
};

typedef struct {
    int64_t seconds, nanoseconds;
    unsigned forms;
} ExactTime;

// time_parse rounds to a double, so the fraction is read from its digits.
static ExactTime exact_time(const Column *column, const char *text) {
    const Span cell = span_trim(span_of(text));
    double seconds;
    if (!time_parse(cell, column->style.day_first, &seconds))
        return (ExactTime){.forms = NOT_TIME};
    ExactTime time = {0};
    const char *clock = time_clock_of(cell).text, *digit = strpbrk(clock, ".,");
    for (int64_t unit = 100000000; digit && is_digit(*++digit); unit /= 10)
        time.nanoseconds += (*digit - '0') * unit;
    time.seconds = llround(seconds - (double)time.nanoseconds / 1e9);
    const bool has_date = *clock != ':' || clock - cell.text > 2;
    time.forms =
        (has_date ? DATED : UNDATED) | (time_has_zone(cell) ? ZONED : LOCAL) |
        (clock < cell.text + cell.length || time.seconds % SECONDS_A_DAY != 0 ? CLOCKED : 0) |
        (time.nanoseconds % 1000 != 0 ? NANOSECONDS : 0) |
        (llabs(time.seconds) >= INT64_MAX / 1000000000 ? FAR_OFF : 0) |
        (!has_date && time.seconds >= SECONDS_A_DAY ? NOT_TIME : 0);
    return time;
}

int64_t copy_ticks(const Column *column, const char *text, int places) {
    double seconds;
    if (column->style.is_duration && duration_parse(span_trim(span_of(text)), &seconds))
        return llround(seconds * 1e6);
    const ExactTime time = exact_time(column, text);
    return places < 0    ? time.seconds / SECONDS_A_DAY
           : places == 9 ? time.seconds * 1000000000 + time.nanoseconds
                         : time.seconds * 1000000 + time.nanoseconds / 1000;
}

static bool is_boolean(Span cell) {
    return span_is_any_case(cell, "true") || span_is_any_case(cell, "false");
}

bool copy_is_same_value(const Column *column, const char *text, const Column *other,
                        const char *other_text) {
    if (is_boolean(span_of(text)))
        return strcasecmp(text, other_text) == 0;
    double seconds;
    if (other->style.is_duration && number_parse(span_of(text), &seconds))
        return llround(seconds * 1e6) == copy_ticks(other, other_text, 6);
    const ExactTime a = exact_time(column, text), b = exact_time(other, other_text);
    return !((a.forms | b.forms) & NOT_TIME) && a.seconds == b.seconds &&
           a.nanoseconds == b.nanoseconds;
}

static int significant_digits(Span number) {
    int first = -1, last = -1;
    for (int i = 0, count = 0; i < number.length && !is_letter(number.text[i]); i++) {
        if (number.text[i] >= '1' && number.text[i] <= '9')
            first = first < 0 ? count : first, last = count;
        count += is_digit(number.text[i]);
    }
    return first < 0 ? 0 : last - first + 1;
}

static unsigned number_forms(const char *text) {
    const Span cell = span_trim(span_of(text));
    const int sign = cell.length > 0 && (cell.text[0] == '-' || cell.text[0] == '+');
    const int digits = (int)strspn(cell.text + sign, "0123456789");
    const bool is_integer = digits > 0 && sign + digits == cell.length;
    const unsigned forms = significant_digits(cell) > EXACT_DIGITS ? LONG_DIGITS : 0;
    double value;
    if ((digits > 1 && cell.text[sign] == '0') || (!is_integer && !number_parse(cell, &value)))
        return forms | NOT_INT64 | NOT_UINT64 | NOT_DOUBLE;
    if (!is_integer)
        return forms | NOT_INT64 | NOT_UINT64;
    errno = 0;
    const uint64_t size = strtoull(cell.text + sign, NULL, 10);
    const bool is_negative = cell.text[0] == '-', is_huge = errno != 0 || cell.text != text;
    return forms | (is_huge || size > (uint64_t)INT64_MAX + is_negative ? NOT_INT64 : 0) |
           (is_huge || is_negative ? NOT_UINT64 : 0) | (size > 1ULL << 53 ? NOT_DOUBLE : 0);
}

// In a long duration a double hides the nanoseconds, so the digits are counted too.
static unsigned duration_forms(const char *text) {
    const char *point = strchr(text, '.');
    double seconds;
    if (duration_parse(span_trim(span_of(text)), &seconds) == DURATION_NONE || fabs(seconds) > 4e9)
        return NOT_TIME;
    const bool is_finer = fabs(seconds * 1e6 - round(seconds * 1e6)) > 1e-4 && fabs(seconds) < 1e3;
    return is_finer || (point && strspn(point + 1, "0123456789") > 6) ? NANOSECONDS : 0;
}

static unsigned forms_of(const Column *column, const char *text) {
    if (column->style.is_duration)
        return duration_forms(text);
    return column->type == COLUMN_TIME            ? exact_time(column, text).forms
           : column->type == COLUMN_NUMBER        ? number_forms(text)
           : is_boolean(span_trim(span_of(text))) ? 0
                                                  : NOT_BOOLEAN;
}

static bool has_both(unsigned forms, unsigned two) {
    return (forms & two) == two;
}

// Times that no one type holds exactly stay text.
static const char *time_format_for(unsigned forms) {
    if (forms & NOT_TIME || has_both(forms, DATED | UNDATED) || has_both(forms, ZONED | LOCAL) ||
        has_both(forms, UNDATED | ZONED) || has_both(forms, NANOSECONDS | FAR_OFF))
        return "u";
    if (forms & UNDATED)
        return forms & NANOSECONDS ? "ttn" : "ttu";
    if (!(forms & CLOCKED))
        return "tdD";
    if (forms & ZONED)
        return forms & NANOSECONDS ? "tsn:UTC" : "tsu:UTC";
    return forms & NANOSECONDS ? "tsn:" : "tsu:";
}

static const char *format_for(const Column *column, unsigned forms) {
    if (column->may_be_text) // such as 2024Q1, which other programs read as text
        return "u";
    if (column->style.is_duration)
        return forms ? "u" : "tDu";
    if (column->type == COLUMN_TIME)
        return time_format_for(forms);
    if (column->type == COLUMN_BOOLEAN)
        return forms & NOT_BOOLEAN ? "u" : "b";
    if (column->stored.format)
        return forms & LONG_DIGITS ? "u" : "g";
    if (column->style.is_local)
        return "u";
    return !(forms & NOT_INT64)    ? "l"
           : !(forms & NOT_UINT64) ? "L"
           : !(forms & NOT_DOUBLE) ? "g"
                                   : "u";
}

// Gives the listed columns their copy_format. A column that has turned out to be text needs no more
// reading.
static Status find_formats(const Table *table, ColumnList list, bool is_key) {
    if (list.count == 0)
        return STATUS_OK;
    SCOPED_ARENA(scratch);
    SCOPED(scan_end) Scan scan = {0};
    unsigned *forms = ARENA_ARRAY(&scratch, unsigned, list.count);
    TRY(comm_agree(table->comm, arena_status(&scratch)));
    TRY(scan_begin(table, (ColumnList){0}, list, &scan));
    scan.is_verbatim = true;
    scan.omits_marks = !is_key;
    scan.copy = (CopyMode){.is_copy = true, .is_key = is_key};
    for (bool is_open = true; is_open && scan_next(&scan);) {
        is_open = false;
        for (int i = 0; i < list.count; i++) {
            const Column *column = &table->columns[list.columns[i]];
            for (int row = 0; row < scan.count; row++)
                if (scan.texts[row * list.count + i])
                    forms[i] |= forms_of(column, scan.texts[row * list.count + i]);
            is_open |= strcmp(format_for(column, forms[i]), "u") != 0;
        }
    }
    TRY(scan_status(&scan));
    comm_reduce_all(table->comm, forms, list.count, MPI_UNSIGNED, MPI_BOR);
    for (int i = 0; i < list.count; i++) {
        Column *column = &table->owner->columns[list.columns[i]];
        column->copy_format = format_for(column, forms[i]);
    }
    return STATUS_OK;
}

bool copy_is_typed(const char *path) {
    return text_ends_with(path, ".parquet");
}

// Decimals and durations, which a double may round.
static bool is_fixed_point(const Column *column) {
    const char *format = column->stored.format;
    return format && column->type == COLUMN_NUMBER &&
           (format[0] == 'd' || strncmp(format, "tD", 2) == 0);
}

static bool awaits_format(const Column *column, bool is_typed) {
    if (column->copy_format)
        return false;
    if (!is_typed)
        return !column->needs_text && is_fixed_point(column);
    return !column->stored.format && column->needs_text && column->type != COLUMN_TEXT &&
           column->type != COLUMN_BOOLEAN;
}

static bool goes_as_text(const Column *column, bool is_typed) {
    if (!is_typed)
        return column->needs_text || (is_fixed_point(column) && column->copy_format[0] == 'u');
    if (column->stored.format && !strchr("bcCsSiIlLefg", column->stored.format[0]))
        return true;
    // A period is stored as an integer, but is a time.
    return column->needs_text && column->type != COLUMN_BOOLEAN;
}

Status scan_begin_copy(const Table *table, const char *path, Scan *scan) {
    const bool is_typed = copy_is_typed(path);
    SCOPED_ARENA(scratch);
    int *lists[] = {ARENA_ARRAY(&scratch, int, table->column_count),
                    ARENA_ARRAY(&scratch, int, table->column_count)};
    TRY(comm_agree(table->comm, arena_status(&scratch)));
    TRY(scan_begin_all(table, scan)); // which settles what is pending
    scan_end(scan);
    int waiting = 0, counts[] = {0, 0};
    for (int c = 0; c < table->column_count; c++)
        if (awaits_format(&table->columns[c], is_typed))
            lists[0][waiting++] = c;
    TRY(find_formats(table, (ColumnList){waiting, lists[0]}, false));
    for (int c = 0; c < table->column_count; c++) {
        const bool is_text = goes_as_text(&table->columns[c], is_typed);
        lists[is_text][counts[is_text]++] = c;
    }
    TRY(scan_begin(table, (ColumnList){counts[0], lists[0]}, (ColumnList){counts[1], lists[1]},
                   scan));
    scan->allows_infinity = scan->omits_marks = true;
    scan->is_verbatim = is_typed;
    scan->copy = (CopyMode){.is_copy = true, .is_typed = is_typed};
    return STATUS_OK;
}

Status scan_begin_key(const Table *table, int column, const char *path, Scan *scan) {
    const ColumnList list = {1, &column};
    const Column *key = &table->columns[column];
    const bool is_typed = copy_is_typed(path);
    TRY(scan_begin(table, (ColumnList){0}, list, scan));
    if (is_typed && !key->stored.format && !key->copy_format && key->type != COLUMN_TEXT)
        TRY(find_formats(table, list, true));
    scan->is_verbatim = true;
    scan->copy = (CopyMode){.is_copy = true, .is_typed = is_typed, .is_key = true};
    return STATUS_OK;
}
