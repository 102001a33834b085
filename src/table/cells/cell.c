#include "table/cells/cell.h"

#include "text/number_text.h"
#include "text/time_text.h"

#include <math.h>

CellRules *cell_rules_make(Arena *arena, const ReadOptions *options) {
    CellRules *rules = ARENA_ARRAY(arena, CellRules, 1);
    if (!rules || !options)
        return rules;
    const Names words = options->missing_words;
    *rules = (CellRules){*options, .sentinels = ARENA_ARRAY(arena, double, words.count)};
    for (int i = 0; i < words.count && rules->sentinels; i++)
        rules->sentinel_count += number_parse_local(span_trim(span_of(words.names[i])), false,
                                                    &rules->sentinels[rules->sentinel_count]);
    return rules;
}

static bool is_listed(Names words, Span cell) {
    for (int i = 0; i < words.count; i++)
        if (span_equals(span_trim(span_of(words.names[i])), cell))
            return true;
    return false;
}

static bool is_usual_missing_word(Span cell) {
    switch (cell.length) {
    case 1:
        return cell.text[0] == '?';
    case 2:
        return span_is(cell, "NA") || span_is(cell, "\\N");
    case 3:
        return (cell.text[0] | 32) == 'n' &&
               (span_is(cell, "NaN") || span_is(cell, "nan") || span_is(cell, "NAN") ||
                span_is(cell, "NaT") || span_is_any_case(cell, "n/a"));
    case 4:
        return span_is(cell, "NULL") || span_is(cell, "null") || span_is(cell, "Null") ||
               span_is(cell, "#N/A") || span_is(cell, "<NA>") || span_is(cell, "-nan");
    default:
        return false;
    }
}

bool cell_is_missing(const CellRules *rules, Span cell) {
    if (cell.length == 0 || is_listed(rules->options.missing_words, cell))
        return true;
    double value;
    if (rules->sentinel_count > 0 && number_parse(cell, &value))
        for (int i = 0; i < rules->sentinel_count; i++)
            if (value == rules->sentinels[i])
                return true;
    return !rules->has_no_missing_words && is_usual_missing_word(cell) &&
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
        return (cell.text[0] | 32) == 'i' ? number_kind(cell) : KIND_WORD;
    }
    double value;
    *is_plain = number_parse(cell, &value);
    if (*is_plain && memchr(cell.text, 'e', cell.length))
        return memchr(cell.text, '.', cell.length) ? KIND_POINT : KIND_NUMBER;
    CellKind kind = is_letter(cell.text[0]) ? KIND_WORD : number_kind(cell);
    kind = kind == KIND_WORD ? time_kind(cell) : kind;
    return kind == KIND_WORD && is_code(cell) ? KIND_CODE : kind;
}

bool cell_number(const CellRules *rules, const Column *column, Span cell, double *value) {
    if (column->type == COLUMN_NUMBER && !column->style.decimal_comma && number_parse(cell, value))
        return true;
    *value = NAN;
    if (cell_is_missing(rules, cell))
        return true;
    if (column->type == COLUMN_TIME)
        return time_parse(cell, column->style.day_first, value);
    if (column->type == COLUMN_NUMBER)
        return number_parse_local(cell, column->style.decimal_comma, value);
    *value = span_is_any_case(cell, "true");
    return *value == 1 || span_is_any_case(cell, "false");
}
