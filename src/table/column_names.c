// Naming columns, and finding them by name.
#include "table/reader.h"

#include "base/text.h"
#include "table/cells/levels.h"
#include "table/encoding.h"
#include "text/unicode.h"

#include <stdio.h>
#include <stdlib.h>

void table_name_column(Table *table, int column, Span name) {
    name = span_trim(name);
    table->columns[column].name = arena_printf(&table->arena, "%.*s", name.length, name.text);
    table->has_names = true;
}

// What pandas and R leave in the place of the index's name, also after reading it back.
static bool is_index_name(const char *name) {
    Span span = span_of(name);
    return span.length == 0 || span_take(&span, "Unnamed: 0") || span_is(span, "...1");
}

static int compare_names(const void *a, const void *b, void *columns) {
    const char *first = ((const Column *)columns)[*(const int *)a].name;
    const char *second = ((const Column *)columns)[*(const int *)b].name;
    const int order = utf8_compare_any_case(first, second);
    return order != 0 ? order : strcmp(first, second);
}

// As in pandas, the second `a` is `a.1`.
static Status separate_repeats(Table *table) {
    SCOPED(levels_release) LevelSet taken = {0};
    for (int c = table->column_count - 1; c >= 0; c--)
        levels_add(&taken, span_of(table->columns[c].name), 0);
    for (int c = 0; c < table->column_count && !taken.is_out_of_memory; c++) {
        // The index goes last, so that it gives way to a column that is really called "index".
        const int shift = table->columns[0].is_index;
        Column *column = &table->columns[(c + shift) % table->column_count];
        const char *name = column->name;
        const int level = levels_find(&taken, span_of(name));
        if (taken.levels[level].count++ == 0)
            continue;
        do {
            column->name =
                arena_printf(&table->arena, "%s.%d", name, (int)taken.levels[level].count++ - 1);
            TRY(arena_status(&table->arena));
        } while (levels_find(&taken, span_of(column->name)) >= 0);
        taken.levels[level].count--;
        levels_add(&taken, span_of(column->name), 1);
    }
    return taken.is_out_of_memory ? FAIL("out of memory opening %s", table->path) : STATUS_OK;
}

Status table_settle_names(Table *table) {
    table->by_name = ARENA_ARRAY(&table->arena, int, table->column_count);
    TRY(arena_status(&table->arena));
    TRY(table_decode_names(table));
    Column *first = &table->columns[0];
    if (first->name && table->column_count > 1 && is_index_name(first->name)) {
        first->is_index = true;
        first->is_unnamed = !first->name[0];
        first->name = first->name[0] ? first->name : "index";
    }
    for (int c = 0; c < table->column_count; c++) {
        Column *column = &table->columns[c];
        column->is_index |= c > 0 && column[-1].is_index && column->name && column->name[0] &&
                            is_index_name(column->name);
        if (!column->name || !column->name[0])
            column->name = arena_printf(&table->arena, "%d", c);
        table->by_name[c] = c;
    }
    TRY(arena_status(&table->arena));
    TRY(separate_repeats(table));
    qsort_r(table->by_name, table->column_count, sizeof(int), compare_names, table->columns);
    return STATUS_OK;
}

static int find_trimmed(const Table *table, const char *name) {
    int low = 0;
    for (int high = table->column_count; low < high;) {
        const int middle = (low + high) / 2;
        if (utf8_compare_any_case(table->columns[table->by_name[middle]].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    int matches = 0;
    for (; low + matches < table->column_count; matches++) {
        const int column = table->by_name[low + matches];
        if (strcmp(table->columns[column].name, name) == 0)
            return column;
        if (utf8_compare_any_case(table->columns[column].name, name) != 0)
            break;
    }
    // Users know an unnamed index by the name that pandas gives it.
    if (matches == 0 && strcmp(name, "Unnamed: 0") == 0 && table->column_count > 0 &&
        table->columns[0].is_index)
        return 0;
    return matches == 1 ? table->by_name[low] : -1;
}

int table_find(const Table *table, const char *name) {
    const Span span = span_trim(span_of(name));
    char trimmed[1024];
    if (!span.text[span.length] || span.length >= (int)sizeof trimmed)
        return find_trimmed(table, span.text);
    snprintf(trimmed, sizeof trimmed, "%.*s", span.length, span.text);
    return find_trimmed(table, trimmed);
}

bool table_column_is_among(const Table *table, int column, Names names) {
    for (int i = 0; i < names.count; i++)
        if (table_find(table, names.names[i]) == column)
            return true;
    return false;
}

Status table_require(const Table *table, const char *name, const char *flag, int *column) {
    *column = table_find(table, name);
    if (*column >= 0)
        return STATUS_OK;
    if (!table->has_names)
        return REFUSE("%s %s: %s has no header, so its columns are named 0 to %d", flag, name,
                      table->path, table->column_count - 1);
    Suggestion suggestion = {.typed = name};
    for (int c = 0; c < table->column_count; c++)
        suggestion_offer(&suggestion, table->columns[c].name);
    if (suggestion.nearest)
        return REFUSE("%s: %s has no column '%s'; did you mean '%s'?", flag, table->path, name,
                      suggestion.nearest);
    return REFUSE("%s: %s has no column '%s'; mmd_dist inspect lists its columns", flag,
                  table->path, name);
}
