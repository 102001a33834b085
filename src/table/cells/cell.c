#include "table/cells/cell.h"

#include "table/cells/marks.h"
#include "table/cells/spelling.h"
#include "table/reading.h"
#include "text/duration_text.h"
#include "text/number_text.h"
#include "text/time_text.h"

#include <math.h>
#include <time.h>

// A model's words hold unless others are given.
static void recall_words(Arena *arena, ReadOptions *options) {
    const Names missing = options->known->missing_words, real = options->real_words;
    if (options->missing_words.count == 0) {
        Names *kept = &options->missing_words;
        kept->names = ARENA_ARRAY(arena, const char *, missing.count);
        for (int i = 0; i < missing.count && kept->names; i++)
            if (!is_listed(real, span_trim(span_of(missing.names[i]))))
                kept->names[kept->count++] = missing.names[i];
    }
    if (real.count == 0)
        options->real_words = options->known->real_words;
}

CellRules *cell_rules_make(Arena *arena, const ReadOptions *options) {
    CellRules *rules = ARENA_ARRAY(arena, CellRules, 1);
    if (!rules || !options)
        return rules;
    rules->options = *options;
    if (options->known && !options->encoding)
        rules->options.encoding = options->known->encoding;
    if (options->known)
        recall_words(arena, &rules->options);
    const Names words = rules->options.missing_words;
    rules->sentinels = ARENA_ARRAY(arena, double, words.count);
    for (int i = 0; i < words.count && rules->sentinels; i++)
        rules->sentinel_count += number_parse_local(span_trim(span_of(words.names[i])), false,
                                                    &rules->sentinels[rules->sentinel_count]);
    return rules;
}

bool is_listed(Names words, Span cell) {
    for (int i = 0; i < words.count; i++)
        if (span_equals(span_trim(span_of(words.names[i])), cell))
            return true;
    return false;
}

const char *const usual_missing_words[] = {"NA",   "N/A",  "n/a",  "N/a",  "n/A",  "NaN",
                                           "nan",  "NAN",  "NaT",  "NULL", "null", "Null",
                                           "-nan", "#N/A", "<NA>", "\\N",  "?",    NULL};

int usual_missing_word(Span cell) {
    // Most cells end the search here.
    if (cell.length < 1 || cell.length > 4 ||
        (cell.text[0] != '?' && (cell.text[0] | 32) != 'n' &&
         (cell.length < 2 || (cell.text[1] | 32) != 'n')))
        return -1;
    for (int i = 0; usual_missing_words[i]; i++)
        if (span_is(cell, usual_missing_words[i]))
            return i;
    return -1;
}

static bool is_missing_word(const CellRules *rules, Span cell) {
    return cell.length == 0 || is_listed(rules->options.missing_words, cell) ||
           (!rules->has_no_missing_words &&
            (usual_missing_word(cell) >= 0 || is_error_value(cell)) &&
            !is_listed(rules->options.real_words, cell));
}

bool cell_is_missing(const CellRules *rules, Span cell) {
    double value;
    if (rules->sentinel_count > 0 && number_parse(cell, &value))
        for (int i = 0; i < rules->sentinel_count; i++)
            if (value == rules->sentinels[i])
                return true;
    return is_missing_word(rules, cell);
}

// Most numbers are passed over at a glance.
static bool is_plainly_numeric(Span cell) {
    const char first = cell.text[0], last = cell.text[cell.length - 1];
    return (is_digit(first) || first == '-') && last >= '1' && last <= '9';
}

bool cell_is_mark(const CellRules *rules, Span cell) {
    return cell.length > 0 && !is_plainly_numeric(cell) &&
           (is_missing_mark(cell) || usual_missing_word(cell) >= 0) &&
           !is_listed(rules->options.real_words, cell);
}

// A letter or two and then digits, as in lists of diagnoses and parts.
static bool is_code(Span cell) {
    int at = 0;
    while (at < cell.length && at < 3 && is_letter(cell.text[at]))
        at++;
    const int letters = at;
    while (at < cell.length && (is_digit(cell.text[at]) || (at > letters && cell.text[at] == '.')))
        at++;
    return letters > 0 && at > letters && at == cell.length;
}

static CellKind number_kind(Span cell) {
    double with_point, with_comma;
    const bool point = number_parse_local(cell, false, &with_point);
    const bool comma = number_parse_local(cell, true, &with_comma);
    if (!point || !comma)
        return point ? KIND_POINT : comma ? KIND_COMMA : KIND_WORD;
    if (with_point == with_comma)
        return KIND_NUMBER;
    return fabs(with_point) < fabs(with_comma) ? KIND_UNSURE_POINT : KIND_UNSURE_COMMA;
}

static CellKind duration_kind(Span cell) {
    double seconds;
    return duration_parse(cell, &seconds) == DURATION_SURE ? KIND_DURATION : KIND_WORD;
}

static CellKind time_kind(Span cell) {
    double day_first, month_first;
    const bool day = time_parse(cell, true, &day_first);
    const bool starts_with_year = day && is_digit(cell.text[1]) && is_digit(cell.text[2]);
    if (starts_with_year)
        return KIND_TIME;
    const bool month = time_parse(cell, false, &month_first);
    if (!day || !month)
        return day ? KIND_DAY_FIRST : month ? KIND_MONTH_FIRST : KIND_WORD;
    return day_first == month_first ? KIND_TIME : KIND_UNSURE_DATE;
}

CellKind cell_kind(const CellRules *rules, Span cell, bool *is_plain) {
    *is_plain = false;
    if (cell_is_missing(rules, cell))
        return KIND_MISSING;
    if (is_letter(cell.text[0]) && !is_digit(cell.text[cell.length - 1]) && cell.length < 12) {
        if (span_is_any_case(cell, "true") || span_is_any_case(cell, "false"))
            return KIND_BOOLEAN;
        return (cell.text[0] | 32) == 'i' ? number_kind(cell)
               : cell.text[0] == 'P'      ? duration_kind(cell)
                                          : KIND_WORD;
    }
    double value;
    *is_plain = number_parse(cell, &value);
    if (*is_plain && memchr(cell.text, 'e', cell.length))
        return memchr(cell.text, '.', cell.length) ? KIND_POINT : KIND_NUMBER;
    CellKind kind = is_letter(cell.text[0]) ? KIND_WORD : number_kind(cell);
    kind = kind == KIND_WORD ? time_kind(cell) : kind;
    kind = kind == KIND_WORD ? duration_kind(cell) : kind;
    return kind == KIND_WORD && is_code(cell) ? KIND_CODE : kind;
}

bool cell_number(const CellRules *rules, const Column *column, Span cell, double *value) {
    if (column->type == COLUMN_NUMBER && !column->style.decimal_comma && number_parse(cell, value))
        return true;
    *value = NAN;
    // With a decimal comma, 1.000 is not the sentinel 1. The scan compares the values.
    if (column->style.decimal_comma ? is_missing_word(rules, cell) : cell_is_missing(rules, cell))
        return true;
    if (column->has_marks && cell_is_mark(rules, cell))
        return true;
    if (column->style.is_duration)
        return duration_parse(cell, value) != DURATION_NONE;
    if (column->style.is_year && number_parse(cell, value)) {
        const int year = (int)clip(*value, 1, 9999);
        *value = (double)timegm(&(struct tm){.tm_year = year - 1900, .tm_mday = 1});
        return true;
    }
    if (column->type == COLUMN_TIME)
        return time_parse(cell, column->style.day_first, value);
    if (column->type == COLUMN_NUMBER)
        return number_parse_local(cell, column->style.decimal_comma, value);
    *value = truth_of(cell);
    return *value >= 0;
}

double cell_sentinel(const Column *column, Span word) {
    double value;
    if (column->type == COLUMN_BOOLEAN)
        return span_is_any_case(word, "true") ? 1 : span_is_any_case(word, "false") ? 0 : NAN;
    if (column->type == COLUMN_TIME)
        return time_parse(word, column->style.day_first, &value) ? value : NAN;
    const bool comma = column->style.decimal_comma;
    if (!number_parse(word, &value) && !number_parse_local(word, comma, &value) &&
        !number_parse_local(word, !comma, &value))
        return NAN;
    // In float32, -999.9 is stored as -999.900024.
    const int bits = column->is_half ? 11 : column->fits_float ? 24 : 53;
    int exponent = 0;
    const double mantissa = nearbyint(ldexp(frexp(value, &exponent), bits));
    return ldexp(mantissa, exponent - bits);
}

int known_convention(const CellRules *rules, const KnownColumn *known, CellKind kind) {
    const bool is_number = kind_is_number(kind);
    const int flag = is_number ? (int)rules->options.decimal : (int)rules->options.date_order;
    if (flag > 0)
        return flag - 1;
    const bool is_settled =
        known->style.is_settled && known->type == (is_number ? COLUMN_NUMBER : COLUMN_TIME);
    const int trained = !is_settled ? -1
                        : is_number ? known->style.decimal_comma
                                    : !known->style.day_first;
    // A file with another delimiter comes from another program, which may write numbers its own
    // way.
    const char delimiter = rules->delimiter;
    const bool is_foreign = delimiter != rules->options.known->delimiter;
    switch (kind) {
    case KIND_POINT:
    case KIND_DAY_FIRST:
        return 0;
    case KIND_COMMA:
    case KIND_MONTH_FIRST:
        return 1;
    case KIND_UNSURE_POINT:
        if (trained < 0)
            return delimiter == ';' ? -1 : 0;
        return is_foreign && (delimiter == ',' || !delimiter) ? 0 : trained;
    case KIND_UNSURE_COMMA:
        return is_foreign && trained == 0 ? -1 : trained;
    case KIND_UNSURE_DATE:
        return trained;
    default:
        return -1;
    }
}

Span known_level(const CellRules *rules, const Column *column, Span cell, char *plain) {
    const KnownColumn *known = column->known;
    const Span trimmed = span_trim(cell);
    if (known->type != COLUMN_NUMBER && known->type != COLUMN_TIME)
        return cell;
    bool is_plain;
    const CellKind kind = cell_kind(rules, trimmed, &is_plain);
    const int convention = known_convention(rules, known, kind);
    double value;
    if (known->type == COLUMN_TIME) {
        const bool day_first = convention < 0 ? column->style.day_first : convention == 0;
        const bool is_rewritten = known->style.is_local || kind != KIND_TIME;
        return is_rewritten && time_parse(trimmed, day_first, &value)
                   ? (Span){plain, time_format(value, plain)}
                   : cell;
    }
    const bool comma = convention < 0 ? column->style.decimal_comma : convention == 1;
    const bool is_rewritten =
        known->style.is_local || !is_plain || (comma && kind == KIND_UNSURE_POINT);
    return is_rewritten && number_parse_local(trimmed, comma, &value)
               ? (Span){plain, number_format(value, plain)}
               : cell;
}
