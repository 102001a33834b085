#include "table/weights_file.h"

#include "base/text.h"

#include <math.h>

static Status check_weights(const Table *table, const double *weights, bool *has_positive) {
    for (int64_t i = 0; i < table->rows.count; i++) {
        if (!(weights[i] >= 0))
            return REFUSE("%s: the weight in row %s is %s; every row needs a weight of 0 or more",
                          table->path, text_count(table->rows.first + i + 1).text,
                          isnan(weights[i]) ? "missing" : "negative");
        *has_positive |= weights[i] > 0;
    }
    return STATUS_OK;
}

Status table_read_weights(Comm comm, const char *path, int64_t total, Arena *arena,
                          double **weights) {
    SCOPED(table_close) Table table = {0};
    TRY(table_open(comm, path, &(ReadOptions){.usual_dataset = "weights"}, &table));
    int column = table.column_count == 1 ? 0 : table_find(&table, "weights");
    if (column < 0 || table_find(&table, "weight") >= 0)
        TRY(table_require(&table, "weight", "--weights", &column));
    if (table.rows.total != total)
        return REFUSE("%s has %s weights, but the training table has %s rows; give the weights "
                      "that were computed for this table",
                      path, text_count(table.rows.total).text, text_count(total).text);
    TRY(table_read_numbers(&table, column, arena, weights));
    bool has_positive = false;
    TRY(comm_agree(comm, check_weights(&table, *weights, &has_positive)));
    if (!comm_any(comm, has_positive))
        return REFUSE("%s: every weight is 0; some rows must count", path);
    return STATUS_OK;
}

Status table_write_weights(const Job *job, TablePlan file, const Table *table, int id,
                           const double *weights) {
    SCOPED_ARENA(scratch);
    OutputColumn columns[2] = {{"weight", CELL_DOUBLE, "weights"}};
    Cells cells[2] = {{weights}};
    if (id >= 0)
        TRY(table_column_for_output(table, id, &scratch, &columns[1], &cells[1]));
    file.format = WEIGHTS_FORMAT;
    file.total_rows = table->rows.total;
    file.column_count = id >= 0 ? 2 : 1;
    file.columns = columns;
    return table_write(job, &file, cells);
}
