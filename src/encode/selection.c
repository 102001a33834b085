#include "encode/selection.h"

#include "base/text.h"
#include "table/cells/cell.h"

#include <stdio.h>
#include <string.h>

enum { LISTED = 1, LEFT_OUT = 2, CATEGORICAL = 4, MATCHED = 8, KEPT = 16 };

typedef struct {
    const Table *table; // may be NULL
    unsigned char *marks;
} MarkedTable;

static bool mark(MarkedTable side, const char *name, unsigned char marks) {
    const int column = side.table && name ? table_find(side.table, name) : -1;
    if (column >= 0)
        side.marks[column] |= marks;
    return column >= 0;
}

// Each name must be in at least one table.
static Status mark_all(const MarkedTable sides[2], Names names, const char *flag,
                       unsigned char marks) {
    for (int i = 0; i < names.count; i++) {
        const bool in_train = mark(sides[0], names.names[i], marks);
        const bool in_test = mark(sides[1], names.names[i], marks);
        int column;
        if (!in_train && !in_test)
            TRY(table_require(sides[0].table, names.names[i], flag, &column));
    }
    return STATUS_OK;
}

static bool is_feature(MarkedTable side, int c, const EncoderOptions *options) {
    if (side.marks[c] & LEFT_OUT)
        return false;
    return side.marks[c] & KEPT ||
           (options->columns.count > 0 ? side.marks[c] & LISTED : !side.table->columns[c].is_index);
}

static Status refuse_unmatched(MarkedTable side, MarkedTable other, const EncoderOptions *options) {
    enum { MAX_NAMED = 8 };
    char list[MAX_NAMED * 72] = "";
    Suggestion suggestion = {0};
    int count = 0;
    for (int c = 0; c < side.table->column_count; c++) {
        if (!is_feature(side, c, options) || side.marks[c] & MATCHED)
            continue;
        const char *name = side.table->columns[c].name;
        const size_t length = strlen(list);
        if (count++ == 0)
            suggestion.typed = name;
        if (count <= MAX_NAMED)
            snprintf(list + length, sizeof list - length, "%s'%.64s'", length ? ", " : "", name);
    }
    if (count == 0)
        return STATUS_OK;
    for (int c = 0; c < other.table->column_count && other.table->has_names; c++)
        if (!(other.marks[c] & (MATCHED | LEFT_OUT)))
            suggestion_offer(&suggestion, other.table->columns[c].name);
    char more[64] = "", rename[192] = "";
    if (count > MAX_NAMED)
        snprintf(more, sizeof more, " and %d more", count - MAX_NAMED);
    if (suggestion.nearest)
        snprintf(rename, sizeof rename, "if '%.60s' is '%.60s' there, rename one; otherwise ",
                 suggestion.typed, suggestion.nearest);
    return REFUSE("%s %s%s %s in %s but not in %s; %sname the label in --target, leave %s out with "
                  "--drop, or list the shared columns in --columns%s",
                  count > 1 ? "the columns" : "the column", list, more, count > 1 ? "are" : "is",
                  side.table->path, other.table->path, rename, count > 1 ? "others" : "it",
                  options->purpose == ENCODE_FOR_KERNEL && !options->seeks_breaks
                      ? "; a column of survey weights goes in --train-weights or --test-weights, "
                        "one of counts in --train-counts or --test-counts, and one to estimate in "
                        "kmm's --outcome"
                      : "");
}

static Status check_matches(const MarkedTable sides[2], const EncoderOptions *options, int shared) {
    const Table *train = sides[0].table, *test = sides[1].table;
    if (test && shared == 0 && train->has_names != test->has_names)
        return REFUSE("%s and %s share no columns: only %s has a header, and columns are matched "
                      "by name; give both a header or neither, or see --header",
                      train->path, test->path, train->has_names ? train->path : test->path);
    for (int s = 0; s < 2 && test; s++) {
        if (refuse_unmatched(sides[s], sides[1 - s], options) == STATUS_OK)
            continue;
        return REFUSE("%s%s", shared == 0 ? "the tables share no columns: " : "", error_message());
    }
    if (shared == 0)
        return REFUSE("no column of %s is left as a feature; check --columns, --drop, --target "
                      "and --id",
                      train->path);
    return STATUS_OK;
}

Status check_same_unit(const Table *table, const Column *column, ColumnType type,
                       const char *elsewhere) {
    if (column->is_empty || column->type == COLUMN_TEXT ||
        (column->type == COLUMN_TIME) == (type == COLUMN_TIME))
        return STATUS_OK;
    // What a model took for times of day may have been short durations.
    const KnownColumn *known = reading_find(table->rules->options.known, span_of(column->name));
    if (known && known->style.is_clock && column->type == COLUMN_NUMBER)
        return STATUS_OK;
    return REFUSE("column '%s' holds %s in %s but %s in %s; write both the same way", column->name,
                  type == COLUMN_TIME ? "numbers" : "dates", table->path,
                  type == COLUMN_TIME ? "dates" : "numbers", elsewhere);
}

Status refuse_two_types(const Table *const tables[2], const Selected *source) {
    const int s = tables[1]->columns[source->columns[1]].type == COLUMN_TEXT;
    const Column *column = &tables[s]->columns[source->columns[s]],
                 *other = &tables[1 - s]->columns[source->columns[1 - s]];
    return REFUSE("column '%s' holds %ss in %s but text in %s (%s); write both the same way, or "
                  "see --na, --categorical and --drop",
                  column->name, column_type_name(other->type), tables[1 - s]->path, tables[s]->path,
                  column->first_word ? column->first_word : "labels");
}

// With one table, both sides are the same.
static Status choose_type(const Job *job, const Table *const tables[2], bool is_categorical,
                          Selected *source) {
    const Column *columns[] = {&tables[0]->columns[source->columns[0]],
                               &tables[1]->columns[source->columns[1]]};
    source->type = columns[columns[0]->is_empty]->type;
    for (int s = 0; s < 2; s++)
        is_categorical |= columns[s]->is_category && columns[s]->has_numbers;
    if (is_categorical) {
        // As categories, True and TRUE would differ.
        if (columns[0]->type != COLUMN_BOOLEAN || columns[1]->type == COLUMN_TEXT)
            source->type = COLUMN_TEXT;
        return STATUS_OK;
    }
    for (int s = 0; s < 2; s++) {
        const Column *column = columns[s], *other = columns[1 - s];
        if (column->problem)
            return REFUSE("%s", column->problem);
        if (column->type != COLUMN_TEXT)
            continue;
        source->type = COLUMN_TEXT;
        source->has_two_types |=
            other->type != COLUMN_TEXT && !other->is_empty &&
            !(other->type == COLUMN_NUMBER && column->has_numbers && (s == 0 || column->remark));
        if (source->has_two_types && other->type == COLUMN_TIME)
            return refuse_two_types(tables, source);
    }
    if (source->has_two_types) {
        source->type = columns[columns[0]->type == COLUMN_TEXT]->type;
        return STATUS_OK;
    }
    if (columns[0]->remark || columns[1]->remark)
        job_note(job, "%s", columns[0]->remark ? columns[0]->remark : columns[1]->remark);
    if (source->type == COLUMN_TEXT)
        return STATUS_OK;
    return check_same_unit(tables[1], columns[1], source->type, tables[0]->path);
}

static void match(const MarkedTable sides[2], const EncoderOptions *options, Selection *selection) {
    const Table *train = sides[0].table, *test = sides[1].table;
    for (int c = 0; c < train->column_count; c++) {
        const char *name = train->columns[c].name;
        const int twin = test ? table_find(test, name) : c;
        if (!is_feature(sides[0], c, options) || twin < 0 ||
            (test && table_find(train, test->columns[twin].name) != c))
            continue;
        sides[0].marks[c] |= MATCHED;
        mark(sides[1], name, MATCHED);
        selection->sources[selection->count++] =
            (Selected){.columns = {c, twin},
                       .is_kept = sides[0].marks[c] & KEPT,
                       .is_listed = sides[0].marks[c] & LISTED};
    }
}

Status select_columns(const Job *job, const Table *train, const Table *test,
                      const EncoderOptions *options, Arena *arena, Selection *selection) {
    const MarkedTable sides[] = {{train, arena_alloc(arena, train->column_count, 1)},
                                 {test, arena_alloc(arena, test ? test->column_count : 0, 1)}};
    *selection = (Selection){0, ARENA_ARRAY(arena, Selected, train->column_count)};
    TRY(arena_status(arena));
    TRY(mark_all(sides, options->columns, "--columns", LISTED));
    TRY(mark_all(sides, options->drop, "--drop", LEFT_OUT));
    TRY(mark_all(sides, options->keep, "--keep", KEPT));
    TRY(mark_all(sides, options->categorical, "--categorical", CATEGORICAL));
    for (int s = 0; s < 2; s++) {
        mark(sides[s], options->target, LEFT_OUT);
        mark(sides[s], options->id, LEFT_OUT);
        mark(sides[s], options->cluster, LEFT_OUT);
        for (int i = 0; i < options->set_aside.count; i++)
            mark(sides[s], options->set_aside.names[i], LEFT_OUT);
        mark(sides[s], options->weights[0].column, LEFT_OUT);
        mark(sides[s], options->weights[1].column, LEFT_OUT);
    }
    match(sides, options, selection);
    TRY(check_matches(sides, options, selection->count));
    const Table *const tables[] = {train, test ? test : train};
    for (Selected *source = selection->sources; source < selection->sources + selection->count;
         source++) {
        TRY(choose_type(job, tables, sides[0].marks[source->columns[0]] & CATEGORICAL, source));
        if (options->purpose == ENCODE_PIXELS && source->type == COLUMN_TEXT)
            return REFUSE("%s, column '%s': categories cannot be a pixel; name it in --target, "
                          "--id or --drop",
                          train->path, train->columns[source->columns[0]].name);
    }
    return STATUS_OK;
}
