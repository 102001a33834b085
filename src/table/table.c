#include "table/reader.h"

#include "base/text.h"
#include "store/json.h"
#include "table/levels.h"
#include "table/unicode.h"

#include <stdlib.h>

const char *column_type_name(ColumnType type) {
    static const char *const names[] = {"number", "boolean", "time", "text"};
    return names[type];
}

Status table_begin(Comm comm, const char *path, const ReadOptions *options, Table *table) {
    *table = (Table){.comm = comm, .layout = json_object()};
    table->path = arena_printf(&table->arena, "%s", path);
    table->rules = cell_rules_make(&table->arena, options);
    return table->layout ? arena_status(&table->arena) : FAIL("out of memory opening %s", path);
}

void table_close(Table *table) {
    if (table->reader && table->reader->close)
        table->reader->close(table->state);
    json_decref(table->layout);
    arena_release(&table->arena);
    *table = (Table){0};
}

Status table_make_columns(Table *table, int64_t count) {
    if (count > TABLE_MOST_COLUMNS)
        return REFUSE("%s has more than the limit of %s columns; if its rows and columns are "
                      "swapped, transpose it",
                      table->path, text_count(TABLE_MOST_COLUMNS).text);
    if (count < 1)
        return REFUSE("%s has no columns", table->path);
    table->column_count = (int)count;
    table->columns = ARENA_ARRAY(&table->arena, Column, count);
    return arena_status(&table->arena);
}

Status table_shape_as_array(Table *table, int rank, const int64_t *sizes) {
    if (rank < 1 || rank > 4)
        return REFUSE("%s holds an array of %d dimensions; a table has 1 or 2, and images 3 or 4",
                      table->path, rank);
    int64_t width = 1;
    for (int i = 1; i < rank; i++)
        width *= min_i64(sizes[i], TABLE_MOST_COLUMNS + 1);
    TRY(table_make_columns(table, width));
    table->rows = share_of_rank(table->comm, sizes[0]);
    if (rank > 2)
        table->image = (ImageShape){(int)sizes[1], (int)sizes[2], rank > 3 ? (int)sizes[3] : 1};
    return STATUS_OK;
}

void table_name_column(Table *table, int column, Span name) {
    name = span_trim(name);
    char *copy = ARENA_ARRAY(&table->arena, char, 3 * (int64_t)name.length + 1);
    if (copy)
        utf8_copy(name, copy);
    table->columns[column].name = copy;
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
    Column *first = &table->columns[0];
    if (first->name && table->column_count > 1 && is_index_name(first->name)) {
        first->is_index = true;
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

json_t *table_describe(const Table *table) {
    json_t *description = json_pack("{s:o, s:I, s:i}", "path", json_text(table->path), "rows",
                                    (json_int_t)table->rows.total, "columns", table->column_count);
    json_object_update(description, table->layout);
    const ImageShape image = table->image;
    if (image.height > 0)
        json_object_set_new(description, "image",
                            json_pack("[i, i, i]", image.height, image.width, image.channels));
    return description;
}
