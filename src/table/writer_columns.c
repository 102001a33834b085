// Columns of a table that is open for reading, as columns to write.
#include "table/writer.h"

#include "text/number_text.h"

#include <math.h>
#include <stdlib.h>

void table_columns_of_scan(const Scan *scan, OutputColumn *columns, Cells *cells) {
    for (int c = 0; c < scan->table->column_count; c++) {
        const Column *column = &scan->table->columns[c];
        const bool is_text = scan->text_slots[c] >= 0;
        // An index stays one by staying unnamed.
        columns[c] = (OutputColumn){column->is_index && c == 0 ? "" : column->name,
                                    is_text ? CELL_TEXT : CELL_DOUBLE, .longest = column->longest,
                                    .source = column};
        cells[c] = is_text ? (Cells){scan->texts + scan->text_slots[c], scan->as_texts.count}
                           : (Cells){scan->numbers + scan->number_slots[c], scan->as_numbers.count};
    }
}

// These hold when the number would be written as the very same text.
static bool is_same_as_integer(const char *text, int64_t *integer) {
    char again[NUMBER_TEXT_SIZE];
    *integer = text ? strtoll(text, NULL, 10) : 0;
    return text && number_format_integer(*integer, again) > 0 && strcmp(again, text) == 0;
}

static bool is_same_as_number(const char *text, double *number) {
    char again[NUMBER_TEXT_SIZE];
    *number = NAN;
    return !text || (number_parse(span_of(text), number) && number_format(*number, again) > 0 &&
                     strcmp(again, text) == 0);
}

Status table_column_for_output(const Table *table, int column, Arena *arena, OutputColumn *output,
                               Cells *cells) {
    const int64_t count = table->rows.count;
    const char **texts = NULL;
    TRY(table_read_texts(table, column, arena, &texts));
    int64_t *integers = ARENA_ARRAY(arena, int64_t, count), row = 0;
    double *numbers = ARENA_ARRAY(arena, double, count);
    TRY(comm_agree(table->comm, arena_status(arena)));
    *output = (OutputColumn){table->columns[column].name, CELL_INTEGER,
                             .longest = table->columns[column].longest};
    *cells = (Cells){.values = integers};
    while (row < count && is_same_as_integer(texts[row], &integers[row]))
        row++;
    if (!comm_any(table->comm, row < count))
        return STATUS_OK;
    for (row = 0; row < count && is_same_as_number(texts[row], &numbers[row]);)
        row++;
    output->type = comm_any(table->comm, row < count) ? CELL_TEXT : CELL_DOUBLE;
    cells->values = output->type == CELL_TEXT ? (const void *)texts : numbers;
    return STATUS_OK;
}
