#include "commands/shared/labels.h"

#include "base/text.h"
#include "table/memory.h"
#include "table/parts/row_order.h"

#include <string.h>
#include <unistd.h>

// Also true of a path that is mistyped, so that its message is about the file.
static bool looks_like_path(const char *name) {
    static const char *const endings[] = {".npy",     ".h5",  ".hdf5", ".csv",
                                          ".parquet", ".txt", ".gz",   "-ubyte"};
    for (int i = 0; i < LENGTH_OF(endings); i++)
        if (text_ends_with(name, endings[i]))
            return true;
    return strstr(name, ":/") || strstr(name, ".h5:") || access(name, F_OK) == 0 ||
           memory_table_find(name);
}

// Passes over the row numbers that pandas and R write.
static Status find_only_column(const Table *file, int *column) {
    int count = 0;
    for (int c = 0; c < file->column_count; c++) {
        if (!file->columns[c].is_index) {
            *column = c;
            count++;
        }
    }
    if (count != 1)
        return REFUSE("--target %s has %d columns; a file of labels has one, with a class or a "
                      "number for each row",
                      file->path, count);
    return STATUS_OK;
}

Status labels_open(Job *job, const InputArguments *arguments, const Table *rows, Labels *labels) {
    const char *name = arguments->target;
    if (table_find(rows, name) >= 0 || !comm_any(job->comm, looks_like_path(name))) {
        labels->table = rows;
        return table_require(rows, name, "--target", &labels->column);
    }
    // The dialect flags describe the main tables, which have more columns.
    const ReadOptions *read = &rows->rules->options; // a model's words are among them
    const InputArguments words = {.reading = {.missing_words = read->missing_words,
                                              .real_words = read->real_words,
                                              .part_order = read->part_order,
                                              .total_rows = ROWS_KEEP}};
    Table *file = &labels->file;
    labels->table = file;
    TRY(inputs_open_table(job, &words, name, file));
    TRY(find_only_column(file, &labels->column));
    TRY(table_line_up(file, rows));
    if (file->rows.total != rows->rows.total)
        return REFUSE(
            "--target %s has %s labels, but %s has %s rows; name the labels of those rows", name,
            text_count(file->rows.total).text, rows->path, text_count(table_places(rows)).text);
    TRY(require_plain_order(file, "labels", rows));
    // A model looks for its target by name, and "0" would be an array's first feature.
    if (!file->has_names)
        file->columns[labels->column].name = "label";
    return STATUS_OK;
}

void labels_release(Labels *labels) {
    table_close(&labels->file);
}
