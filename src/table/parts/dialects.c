#include "table/parts/dialects.h"

static const char delimiters[] = ",;\t|";
static const char *const delimiter_names[DIALECTS] = {"commas", "semicolons", "tabs", "pipes",
                                                      "another delimiter"};

void dialects_add(DialectKinds *column, char delimiter, const Evidence *evidence) {
    const size_t dialect = strcspn(delimiters, (char[]){delimiter, '\0'});
    for (int kind = 0; kind < KIND_MISSING; kind++)
        column->kinds[dialect] |= evidence->counts[kind] > 0 ? 1U << kind : 0;
}

// Whether the parts of one dialect, read without the others, would be read as the table reads them.
static bool is_read_alike(const Column *column, int dialect, unsigned own, unsigned elsewhere) {
    const bool is_time = column->type == COLUMN_TIME;
    const unsigned unsure =
        is_time ? 1U << KIND_UNSURE_DATE : 1U << KIND_UNSURE_POINT | 1U << KIND_UNSURE_COMMA;
    const unsigned sure = is_time ? 1U << KIND_DAY_FIRST | 1U << KIND_MONTH_FIRST
                                  : 1U << KIND_POINT | 1U << KIND_COMMA;
    const CellKind chosen = is_time ? (column->style.day_first ? KIND_DAY_FIRST : KIND_MONTH_FIRST)
                            : column->style.decimal_comma ? KIND_COMMA
                                                          : KIND_POINT;
    if (!(own & unsure) || own & sure || (elsewhere & sure) == 1U << chosen)
        return true;
    return chosen == KIND_POINT && (own & unsure) == 1U << KIND_UNSURE_POINT &&
           (elsewhere & sure) != 1U << KIND_COMMA && delimiters[dialect] != ';';
}

void dialects_check(Table *table, DialectKinds *columns) {
    const ReadOptions *options = &table->rules->options;
    comm_reduce_all(table->comm, columns, (int64_t)table->column_count * DIALECTS, MPI_UNSIGNED,
                    MPI_BOR);
    unsigned anywhere[DIALECTS] = {0};
    int count = 0;
    for (int d = 0; d < DIALECTS; d++) {
        for (int c = 0; c < table->column_count; c++)
            anywhere[d] |= table->columns[c].type != COLUMN_TEXT ? columns[c].kinds[d] : 0;
        count += anywhere[d] != 0;
    }
    for (int c = 0; c < table->column_count && count > 1; c++) {
        Column *column = &table->columns[c];
        const bool is_time = column->type == COLUMN_TIME;
        if (is_time ? options->date_order != DATES_AUTO
                    : column->type != COLUMN_NUMBER || options->decimal != DECIMAL_AUTO)
            continue;
        int d = 0;
        while (d < DIALECTS && is_read_alike(column, d, columns[c].kinds[d], anywhere[d]))
            d++;
        if (d == DIALECTS)
            continue;
        column->type = COLUMN_TEXT, column->needs_text = true, column->style.is_local = false;
        column->problem = arena_printf(
            &table->arena,
            "%s, column '%s': the parts have different delimiters, and those with %s may have "
            "another %s than the rest; give %s if all are written alike, or else convert each part "
            "by itself",
            table->path, column->name, delimiter_names[d],
            is_time ? "order of day and month" : "decimal mark",
            is_time ? "--date-order" : "--decimal");
    }
}
