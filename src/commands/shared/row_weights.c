#include "commands/shared/row_weights.h"

#include "comm/matrix.h"
#include "table/memory.h"
#include "table/weights_file.h"

#include <unistd.h>

// The options for reading the tables do not apply: weights are usually a file of ours.
Status weights_file_read(const char *flag, const char *path, const Table *rows, Arena *arena,
                         double **weights) {
    SCOPED(table_close) Table file = {0};
    TRY(table_open(rows->comm, path, &(ReadOptions){.usual_dataset = "weights"}, &file));
    return table_weights_in_file(&file, flag, rows, arena, weights);
}

Status row_weights_load(const char *flag, const char *name, const Table *rows, Arena *arena,
                        RowWeights *weights) {
    if (!name)
        return STATUS_OK;
    int column = table_find(rows, name);
    // A mistyped column gets the message that suggests the nearest name.
    if (column < 0 && !strpbrk(name, "./*") && !memory_table_find(name) &&
        !comm_any(rows->comm, access(name, F_OK) == 0))
        TRY(table_require(rows, name, flag, &column));
    double *values;
    TRY(column >= 0 ? table_weights_in_column(rows, column, arena, &values)
                    : weights_file_read(flag, name, rows, arena, &values));
    bool differs_from_one = false;
    for (int64_t i = 0; i < rows->rows.count; i++)
        differs_from_one |= values[i] != 1;
    *weights = (RowWeights){.column = column >= 0 ? name : NULL};
    if (comm_any(rows->comm, differs_from_one)) {
        weights->counted_rows = weights_normalise(rows->comm, rows->rows, values);
        weights->values = values;
    }
    return STATUS_OK;
}
