#include "commands/kmm/margin_file.h"

#include "base/text.h"
#include "comm/rows.h"
#include "table/rows/words.h"

enum { MAX_LINES = 20000 };

// Every rank gets all the cells of a column, with NULL for a missing one.
static Status gather_texts(const Table *table, int column, Arena *arena, const char **texts) {
    const int count = (int)table->rows.total;
    // Among the levels 1 and 2, unknown is a level too.
    if (table->columns[column].has_marks)
        table->columns[column].type = COLUMN_TEXT, table->columns[column].style = (CellStyle){0};
    Categories cells;
    TRY(table_read_categories(table, column, arena, &cells));
    int *codes = ARENA_ARRAY(arena, int, count);
    TRY(comm_agree(table->comm, arena_status(arena)));
    TRY(rows_gather_range(
        table->comm,
        (RowSource){.rows = table->rows, .row_bytes = sizeof(int), .data = cells.codes}, 0, count,
        codes));
    for (int i = 0; i < count; i++)
        texts[i] = codes[i] < 0 ? NULL : cells.names[codes[i]];
    return STATUS_OK;
}

static Status gather_lines(const Table *table, Arena *arena, MarginLine *lines) {
    const int count = (int)table->rows.total, level = table_find(table, "level");
    const int column = table_find(table, "column"), value = table_find(table, "value");
    if (column < 0 || value < 0 || (level < 0 && table->column_count > 2))
        return REFUSE("%s has no heading '%s'; a table of margins has the headings column, level "
                      "and value, and lines such as sex,female,0.51 and age,,47.2",
                      table->path,
                      column < 0  ? "column"
                      : value < 0 ? "value"
                                  : "level");
    if (count == 0 || table->rows.total > MAX_LINES)
        return REFUSE("%s has %s margins, and --margins takes from 1 to %s", table->path,
                      text_count(table->rows.total).text, text_count(MAX_LINES).text);
    const char **columns = ARENA_ARRAY(arena, const char *, count);
    const char **levels = ARENA_ARRAY(arena, const char *, count);
    double *values = ARENA_ARRAY(arena, double, count), *own_values;
    TRY(comm_agree(table->comm, arena_status(arena)));
    TRY(gather_texts(table, column, arena, columns));
    if (level >= 0)
        TRY(gather_texts(table, level, arena, levels));
    TRY(table_read_numbers(table, value, arena, &own_values));
    TRY(rows_gather_range(
        table->comm,
        (RowSource){.rows = table->rows, .row_bytes = sizeof(double), .data = own_values}, 0, count,
        values));
    for (int i = 0; i < count; i++)
        lines[i] = (MarginLine){.column = columns[i], .level = levels[i], .value = values[i]};
    return STATUS_OK;
}

// A spreadsheet may name a column only on the first of its lines, and leave lines blank.
static Status resolve_lines(const InputArguments *arguments, const Table *train, const Table *lines,
                            MarginFile *file) {
    const char *name = NULL;
    for (int i = 0; i < lines->rows.total; i++) {
        MarginLine line = file->lines[i];
        name = line.column ? line.column : name;
        if ((!line.level && isnan(line.value)) ||
            (name && table_find(train, name) < 0 && row_label(span_of(name)) != LABEL_NONE))
            continue;
        if (!name || isnan(line.value))
            return REFUSE("%s: row %s has no %s", file->path, table_name_row(lines, i).text,
                          name ? "value" : "column");
        if (line.level && line.value < 0)
            return REFUSE("%s: row %s gives '%.60s' the negative count or share %g", file->path,
                          table_name_row(lines, i).text, line.level, line.value);
        int column;
        TRY(table_require(train, name, "--margins", &column));
        line.column = train->columns[column].name;
        if (!table_column_is_among(train, column, arguments->drop) &&
            (arguments->columns.count == 0 ||
             table_column_is_among(train, column, arguments->columns)))
            file->lines[file->count++] = line;
    }
    return file->count > 0
               ? STATUS_OK
               : REFUSE("no margin of %s is left; check its values, --columns and --drop",
                        file->path);
}

// What the other lines add up to.
typedef struct {
    double own_levels, own_plain; // of its column: those with a level, and with an ordinary one
    double all, all_plain;
} OtherLines;

static OtherLines sum_others(const MarginFile *file, const MarginLine *total) {
    OtherLines sums = {0};
    for (const MarginLine *line = file->lines; line < file->lines + file->count; line++) {
        const double value = line == total ? 0 : line->value;
        const double plain = line->is_like_total ? 0 : value;
        sums.all += value, sums.all_plain += plain;
        if (line->column == total->column && line->level)
            sums.own_levels += value, sums.own_plain += plain;
    }
    return sums;
}

// A spreadsheet's sum of the whole column of values says nothing.
static bool is_grand_total(const MarginFile *file, const MarginLine *line) {
    const OtherLines sums = sum_others(file, line);
    return line->is_like_total && sums.own_plain > 0 && sums.all_plain > sums.own_plain &&
           !margins_are_close(line->value, sums.own_plain) &&
           (margins_are_close(line->value, sums.all_plain) ||
            margins_are_close(line->value, sums.all));
}

static Status find_totals(MarginFile *file) {
    for (MarginLine *line = file->lines; line < file->lines + file->count; line++)
        line->is_like_total = !line->level || row_label(span_of(line->level)) != LABEL_NONE;
    file->count -= is_grand_total(file, &file->lines[file->count - 1]);
    for (MarginLine *line = file->lines; line < file->lines + file->count; line++) {
        const double sum = line->is_like_total ? sum_others(file, line).own_levels : 0;
        line->is_total = line->level && row_label(span_of(line->level)) == LABEL_TOTAL;
        if (sum > 0 && margins_are_close(line->value, sum)) {
            line->is_total = true;
            line->level = line->level ? line->level : "";
        }
        if (sum > 0 && !line->level)
            return REFUSE("%s gives '%s' a mean and another margin; keep its mean or its levels, "
                          "or give --not-na NA if a level is NA or another word for missing",
                          file->path, line->column);
    }
    return STATUS_OK;
}

Status margin_file_read(Job *job, const InputArguments *arguments, const char *path,
                        const Table *train, Arena *arena, MarginFile *file) {
    // The flags for the training table's layout, and its codes for missing, do not apply here.
    const InputArguments reading = {.reading = {.real_words = arguments->reading.real_words,
                                                .encoding = arguments->reading.encoding,
                                                .decimal = arguments->reading.decimal,
                                                .total_rows = ROWS_KEEP}};
    SCOPED(table_close) Table table = {0};
    TRY(inputs_open_table(job, &reading, path, &table));
    *file =
        (MarginFile){.path = path,
                     .lines = ARENA_ARRAY(arena, MarginLine, min_i64(table.rows.total, MAX_LINES))};
    TRY(comm_agree(job->comm, arena_status(arena)));
    TRY(gather_lines(&table, arena, file->lines));
    TRY(resolve_lines(arguments, train, &table, file));
    return find_totals(file);
}
