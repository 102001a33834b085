#include "table/reading.h"

#include "store/json.h"
#include "table/cells/words.h"
#include "text/number_text.h"
#include "text/unicode.h"

#include <stdlib.h>

enum { LONGEST_NAME = 1024 };

static const char *copy_text(Arena *arena, const char *text) {
    return text ? arena_printf(arena, "%s", text) : NULL;
}

static Names copy_words(Arena *arena, Names words) {
    const Names copy = {words.count, ARENA_ARRAY(arena, const char *, words.count)};
    for (int i = 0; i < words.count && copy.names; i++)
        copy.names[i] = copy_text(arena, words.names[i]);
    return copy;
}

static int compare_any_case(const void *a, const void *b) {
    return utf8_compare_any_case(((const KnownColumn *)a)->name, ((const KnownColumn *)b)->name);
}

static int compare_exactly(const void *a, const void *b) {
    const int order = compare_any_case(a, b);
    return order ? order : strcmp(((const KnownColumn *)a)->name, ((const KnownColumn *)b)->name);
}

void reading_sort(Reading *reading) {
    if (reading->columns)
        qsort(reading->columns, reading->count, sizeof *reading->columns, compare_exactly);
}

const KnownColumn *reading_find(const Reading *reading, Span name) {
    char text[LONGEST_NAME + 1];
    if (!reading || reading->count == 0 || name.length > LONGEST_NAME)
        return NULL;
    memcpy(text, name.text, name.length);
    text[name.length] = '\0';
    const KnownColumn key = {.name = text};
    const void *found =
        bsearch(&key, reading->columns, reading->count, sizeof key, compare_exactly);
    return found ? found
                 : bsearch(&key, reading->columns, reading->count, sizeof key, compare_any_case);
}

const KnownColumn *reading_at(const Reading *reading, int position) {
    char name[NUMBER_TEXT_SIZE];
    return reading_find(reading, (Span){name, number_format_integer(position, name)});
}

Status reading_record(const Table *table, const int *columns, int count, Arena *arena,
                      Reading *reading) {
    const ReadOptions *options = &table->rules->options;
    *reading = (Reading){.count = count,
                         .columns = ARENA_ARRAY(arena, KnownColumn, count),
                         .has_names = table->has_names,
                         .width = table->has_names ? 0 : table->column_count,
                         .delimiter = table->rules->delimiter,
                         .is_delimiter_given = options->delimiter != '\0',
                         .header_lines = (int)options->header_lines,
                         .encoding = copy_text(arena, options->encoding),
                         .missing_words = copy_words(arena, options->missing_words),
                         .real_words = copy_words(arena, options->real_words)};
    for (int i = 0; i < count && reading->columns; i++) {
        const Column *column = &table->columns[columns[i]];
        reading->columns[i] =
            (KnownColumn){.name = copy_text(arena, column->name),
                          .type = column->style.is_verbatim ? COLUMN_TEXT : column->type,
                          .style = column->style,
                          .real_words = column->words.real,
                          .subheading = copy_text(arena, column->subheading)};
    }
    TRY(arena_status(arena));
    reading_sort(reading);
    return STATUS_OK;
}

// Periods of pandas that are calendar years, which it writes to text as bare numbers.
static bool holds_years(const Column *column) {
    const char *metadata = column->stored.metadata;
    return metadata && strstr(metadata, "pandas.period") &&
           (strstr(metadata, "Y-DEC") || strstr(metadata, "A-DEC"));
}

void column_check_periods(Table *table, Column *column, CellStyle other) {
    if (column->style.is_fiscal ? !other.is_period : !column->style.is_period || !other.is_fiscal)
        return;
    column->type = COLUMN_TEXT;
    column->problem = arena_printf(
        &table->arena,
        "%s, column '%s': one table stores fiscal quarters and the other has text such as 2024Q1, "
        "which does not tell when the year starts; write both as dates (.dt.start_time), or both "
        "as text",
        table->path, column->name);
}

// Cells that leave a column's type open take that of the other table's column.
static void follow_twin(Column *column, const Column *twin) {
    if (column->may_be_empty && twin->type != COLUMN_TEXT) {
        column->type = COLUMN_NUMBER, column->is_empty = true;
    } else if (column->may_be_duration && twin->type == COLUMN_NUMBER && !twin->is_empty &&
               (column->style.is_clock || twin->style.is_duration)) {
        column->type = COLUMN_NUMBER, column->style.is_duration = true;
        column->problem = column->remark = NULL;
    } else if (column->may_be_text && twin->type == COLUMN_TEXT && !twin->problem &&
               !twin->may_be_empty && !twin->may_be_duration) {
        column->type = COLUMN_TEXT;
    } else if (column->type == COLUMN_NUMBER && column->is_whole && holds_years(twin)) {
        column->type = COLUMN_TIME, column->style.is_year = true;
    }
}

void table_pair_levels(Table *train, Table *test) {
    for (int c = 0; c < train->column_count; c++) {
        const int twin = table_find(test, train->columns[c].name);
        if (twin < 0)
            continue;
        Column *a = &train->columns[c], *b = &test->columns[twin];
        column_check_periods(train, a, b->style);
        column_check_periods(test, b, a->style);
        follow_twin(a, b);
        follow_twin(b, a);
        words_pair(a, b);
        a->style.is_verbatim = a->style.is_local && b->type == COLUMN_TEXT;
        b->style.is_verbatim = b->style.is_local && a->type == COLUMN_TEXT;
    }
}

// What is false or unknown is left out, since most columns are plain numbers.
static json_t *column_to_json(const KnownColumn *column) {
    const CellStyle style = column->style;
    const char *decimal = style.decimal_comma ? "comma" : "point";
    const char *order = style.day_first ? "dmy" : "mdy";
    return json_pack(
        "{s:s, s:s, s:s*, s:s*, s:o*, s:o*, s:o*, s:o*, s:o*, s:s*, s:o*}", "name", column->name,
        "type", column_type_name(column->type), "decimal",
        style.is_settled && column->type == COLUMN_NUMBER ? decimal : NULL, "date_order",
        style.is_settled && column->type == COLUMN_TIME ? order : NULL, "local",
        style.is_local ? json_true() : NULL, "duration", style.is_duration ? json_true() : NULL,
        "clock", style.is_clock ? json_true() : NULL, "fiscal",
        style.is_fiscal ? json_true() : NULL, "period", style.is_period ? json_true() : NULL,
        "subheading", column->subheading, "not_na", words_to_json(column->real_words));
}

json_t *reading_to_json(const Reading *reading) {
    json_t *columns = json_array();
    for (int i = 0; i < reading->count; i++)
        if (json_array_append_new(columns, column_to_json(&reading->columns[i])) != 0)
            json_release(&columns);
    return json_pack("{s:b, s:o*, s:s#, s:b, s:i, s:o, s:o, s:s*, s:s*, s:o}", "header",
                     reading->has_names, "width",
                     reading->width > 0 ? json_integer(reading->width) : NULL, "delimiter",
                     &reading->delimiter, reading->delimiter != '\0', "delimiter_given",
                     reading->is_delimiter_given, "header_lines", reading->header_lines, "na",
                     json_texts(reading->missing_words), "not_na", json_texts(reading->real_words),
                     "encoding", reading->encoding, "id", reading->id, "columns", columns);
}

static bool words_from_json(const json_t *list, Arena *arena, Names *words) {
    *words = (Names){(int)json_array_size(list),
                     ARENA_ARRAY(arena, const char *, json_array_size(list))};
    for (int i = 0; i < words->count; i++)
        if (!words->names ||
            !(words->names[i] = copy_text(arena, json_string_value(json_array_get(list, i)))))
            return false;
    return json_is_array(list);
}

static bool column_from_json(json_t *json, Arena *arena, KnownColumn *column) {
    const char *name, *type, *decimal = "", *order = "", *subheading = NULL;
    int is_local = 0, is_duration = 0, is_clock = 0, is_fiscal = 0, is_period = 0;
    if (json_unpack(json, "{s:s, s:s, s?s, s?s, s?b, s?b, s?b, s?b, s?b, s?s}", "name", &name,
                    "type", &type, "decimal", &decimal, "date_order", &order, "local", &is_local,
                    "duration", &is_duration, "clock", &is_clock, "fiscal", &is_fiscal, "period",
                    &is_period, "subheading", &subheading) != 0)
        return false;
    *column = (KnownColumn){.name = copy_text(arena, name),
                            .style = {.decimal_comma = strcmp(decimal, "comma") == 0,
                                      .day_first = strcmp(order, "dmy") == 0,
                                      .is_local = is_local,
                                      .is_duration = is_duration,
                                      .is_clock = is_clock,
                                      .is_fiscal = is_fiscal,
                                      .is_period = is_period,
                                      .is_settled = decimal[0] || order[0]},
                            .subheading = copy_text(arena, subheading),
                            .real_words = words_from_list(json_object_get(json, "not_na"))};
    while (column->type < COLUMN_TEXT && strcmp(type, column_type_name(column->type)) != 0)
        column->type++;
    return column->name && strcmp(type, column_type_name(column->type)) == 0;
}

bool reading_from_json(const json_t *json, Arena *arena, Reading *reading) {
    int has_names, is_given, header_lines, width = 0;
    const char *delimiter, *encoding = NULL, *id = NULL;
    json_t *missing, *real, *columns;
    if (json_unpack((json_t *)json, "{s:b, s?i, s:s, s:b, s:i, s:o, s:o, s?s, s?s, s:o}", "header",
                    &has_names, "width", &width, "delimiter", &delimiter, "delimiter_given",
                    &is_given, "header_lines", &header_lines, "na", &missing, "not_na", &real,
                    "encoding", &encoding, "id", &id, "columns", &columns) != 0 ||
        header_lines < 0 || header_lines > TABLE_MAX_HEADER_LINES || strlen(delimiter) > 1 ||
        !json_is_array(columns) || json_array_size(columns) > TABLE_MAX_COLUMNS)
        return false;
    *reading = (Reading){.count = (int)json_array_size(columns),
                         .columns = ARENA_ARRAY(arena, KnownColumn, json_array_size(columns)),
                         .has_names = has_names,
                         .width = width,
                         .delimiter = delimiter[0],
                         .is_delimiter_given = is_given,
                         .header_lines = header_lines,
                         .encoding = copy_text(arena, encoding),
                         .id = copy_text(arena, id)};
    if (!reading->columns || !words_from_json(missing, arena, &reading->missing_words) ||
        !words_from_json(real, arena, &reading->real_words))
        return false;
    for (int i = 0; i < reading->count; i++)
        if (!column_from_json(json_array_get(columns, i), arena, &reading->columns[i]))
            return false;
    reading_sort(reading);
    return true;
}
