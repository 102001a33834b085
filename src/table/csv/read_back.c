#include "table/csv/read_back.h"

#include "table/csv/dialect.h"
#include "table/writer_formats.h"

void read_back_note(TableWriter *writer, int64_t count, const Cells *cells) {
    for (int c = 0; c < writer->plan.column_count; c++) {
        const OutputColumn *column = &writer->plan.columns[c];
        for (int64_t row = 0; row < count && column->type == CELL_TEXT; row++) {
            const char *text = *(const char *const *)cell_at(column, cells[c], row);
            const int word = text ? usual_missing_word(span_trim(span_of(text))) : -1;
            writer->missing_words |= word < 0 ? 0 : 1U << word;
        }
    }
}

static bool is_dialect_found(const TablePlan *plan, Comm comm) {
    SCOPED(table_close) Table table = {0};
    Dialect dialect;
    return table_begin(comm, plan->path, NULL, &table) == STATUS_OK &&
           stream_open(plan->path, 0, &table.stream) == STATUS_OK &&
           dialect_detect(&table, table.stream, &dialect) == STATUS_OK && table.has_names &&
           dialect.title_lines == 0 && dialect.field_count == plan->column_count &&
           (dialect.separator.delimiter == ',' || plan->column_count == 1);
}

void read_back_warn(const TableWriter *writer) {
    const Comm comm = writer->job->comm;
    unsigned words = writer->missing_words;
    comm_reduce_all(comm, &words, 1, MPI_UNSIGNED, MPI_BOR);
    char list[128] = "";
    for (int i = 0; usual_missing_words[i]; i++)
        if (words >> i & 1)
            snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s", list[0] ? "," : "",
                     usual_missing_words[i]);
    if (words)
        job_warn(writer->job,
                 "%s holds text that in CSV usually means missing; read it with --not-na '%s', or "
                 "write .h5, which needs no flag",
                 writer->plan.path, list);
    if (comm_any(comm, comm.rank == 0 && !is_dialect_found(&writer->plan, comm)))
        job_warn(writer->job,
                 "%s has a header that is hard to tell from its rows; read it with --skip-lines 0 "
                 "--header-lines 1 --delimiter comma, or write .h5, which needs no flag",
                 writer->plan.path);
}
