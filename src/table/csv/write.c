#include "table/writer_formats.h"

#include "base/text.h"
#include "store/ordered_output.h"
#include "table/csv/dialect.h"
#include "table/formats.h"
#include "text/number_text.h"

#include <math.h>

typedef struct {
    OrderedOutput output;
    int64_t used, guarded_cells;
    unsigned missing_words; // a bit for each of the usual ones that was written as text
} CsvWriter;

static void flush(TableWriter *writer) {
    CsvWriter *csv = writer->state;
    ordered_write(&csv->output, writer->buffer, csv->used);
    csv->used = 0;
}

static void put(TableWriter *writer, char letter) {
    CsvWriter *csv = writer->state;
    if (csv->used == writer->buffer_bytes)
        flush(writer);
    writer->buffer[csv->used++] = letter;
}

// A sign starts a formula only before an expression: +ve and -1e-5 are left alone.
static bool is_formula(const char *text) {
    text += strspn(text, " \t\r\n");
    if (*text == '=' || *text == '@')
        return text[1] != '\0';
    double number;
    if ((*text != '+' && *text != '-') || !strpbrk(text + 1, "+-*/^&(|!=<>") ||
        number_parse(span_trim(span_of(text)), &number))
        return false;
    while (*text && !is_letter(*text) && !is_digit(*text))
        text++;
    return *text != '\0';
}

static void put_text(TableWriter *writer, const char *text, bool starts_file) {
    const bool is_guarded = !writer->plan.keep_formulas && is_formula(text);
    // Every common separator is quoted, so that no reader's guess can split the cell.
    const bool is_quoted =
        strpbrk(text, writer->plan.column_count > 1 ? ",\"\r\n;\t|" : ",\"\r\n;\t| ") ||
        text[0] == '#' || text[0] == '[' || span_trim(span_of(text)).length != (int)strlen(text) ||
        (starts_file && starts_with_signature(text));
    ((CsvWriter *)writer->state)->guarded_cells += is_guarded;
    if (is_quoted)
        put(writer, '"');
    if (is_guarded)
        put(writer, '\'');
    for (; *text; text++) {
        if (*text == '"')
            put(writer, '"');
        put(writer, *text);
    }
    if (is_quoted)
        put(writer, '"');
}

static void put_text_cell(TableWriter *writer, const char *text) {
    const int word = usual_missing_word(span_trim(span_of(text)));
    ((CsvWriter *)writer->state)->missing_words |= word < 0 ? 0 : 1U << word;
    put_text(writer, text, false);
}

static void put_cell(TableWriter *writer, CellType type, const void *cell) {
    CsvWriter *csv = writer->state;
    if (csv->used + NUMBER_TEXT_SIZE > writer->buffer_bytes)
        flush(writer);
    char *out = writer->buffer + csv->used;
    if (type == CELL_DOUBLE && !isnan(*(const double *)cell))
        csv->used += number_format(*(const double *)cell, out);
    else if (type == CELL_FLOAT && !isnan(*(const float *)cell))
        csv->used += number_format_float(*(const float *)cell, out);
    else if (type == CELL_INTEGER && *(const int64_t *)cell != INT64_MIN)
        csv->used += number_format_integer(*(const int64_t *)cell, out);
    else if (type == CELL_TEXT && *(const char *const *)cell)
        put_text_cell(writer, *(const char *const *)cell);
}

static void csv_add(TableWriter *writer, int64_t count, const Cells *cells) {
    const CsvWriter *csv = writer->state;
    const int width = writer->plan.column_count;
    for (int64_t row = 0; row < count; row++) {
        const int64_t start = csv->output.written + csv->used;
        for (int c = 0; c < width; c++) {
            if (c > 0)
                put(writer, ',');
            const OutputColumn *column = &writer->plan.columns[c];
            put_cell(writer, column->type, cell_at(column, cells[c], row));
        }
        // Readers skip an empty line, and we leave out a row of bare delimiters.
        if (csv->output.written + csv->used - start == width - 1 &&
            (width == 1 || cells != writer->fillers)) {
            put(writer, '"');
            put(writer, '"');
        }
        put(writer, '\n');
    }
}

static Status csv_end_part(TableWriter *writer) {
    CsvWriter *csv = writer->state;
    const int64_t used = csv->used;
    csv->used = 0;
    return ordered_end_part(&csv->output, writer->buffer, used, NULL);
}

// An index stays one by having no name, or a name such as pandas gives to a column without one.
static const char *heading_of(TableWriter *writer, int c) {
    const OutputColumn *column = &writer->plan.columns[c];
    if (!column->is_index || c == 0)
        return column->is_index ? "" : column->name;
    if (strncmp(column->name, "Unnamed: 0", strlen("Unnamed: 0")) == 0)
        return column->name;
    const char *heading = arena_printf(&writer->arena, "Unnamed: 0.%d (%s)", c, column->name);
    return heading ? heading : column->name;
}

static Status csv_begin(TableWriter *writer) {
    const Comm comm = writer->job->comm;
    CsvWriter *csv = writer->state = ARENA_ARRAY(&writer->arena, CsvWriter, 1);
    TRY(comm_agree(comm, arena_status(&writer->arena)));
    TRY(ordered_begin(comm, writer->plan.path, &csv->output));
    for (int c = 0; c < writer->plan.column_count && comm.rank == 0; c++) {
        put_text(writer, heading_of(writer, c), c == 0);
        put(writer, c + 1 < writer->plan.column_count ? ',' : '\n');
    }
    return csv_end_part(writer);
}

static bool is_dialect_found(const TableWriter *writer, Comm comm) {
    const TablePlan *plan = &writer->plan;
    const Output *file = &((const CsvWriter *)writer->state)->output.file;
    SCOPED(table_close) Table table = {0};
    Dialect dialect;
    return table_begin(comm, plan->path, NULL, &table) == STATUS_OK &&
           stream_open(plan->set ? file->temporary : plan->path, 0, &table.stream) == STATUS_OK &&
           dialect_detect(&table, table.stream, &dialect) == STATUS_OK && table.has_names &&
           dialect.title_lines == 0 && dialect.field_count == plan->column_count &&
           (dialect.separator.delimiter == ',' || plan->column_count == 1);
}

// Names the flags without which the file would not be read back as the same table.
static void note_needed_flags(const TableWriter *writer, unsigned words) {
    const Comm comm = writer->job->comm;
    comm_reduce_all(comm, &words, 1, MPI_UNSIGNED, MPI_BOR);
    char list[128] = "";
    for (int i = 0; usual_missing_words[i]; i++)
        if (words >> i & 1)
            snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s", list[0] ? "," : "",
                     usual_missing_words[i]);
    if (words)
        job_note(writer->job,
                 "%s holds text that in CSV usually means missing; read it with --not-na '%s', or "
                 "write .h5, which needs no flag",
                 writer->plan.path, list);
    if (comm_any(comm, comm.rank == 0 && !is_dialect_found(writer, comm)))
        job_note(writer->job,
                 "%s has a header that is hard to tell from its rows; read it with --skip-lines 0 "
                 "--header-lines 1 --delimiter comma, or write .h5, which needs no flag",
                 writer->plan.path);
}

static Status csv_commit(TableWriter *writer) {
    CsvWriter *csv = writer->state;
    const int64_t guarded = comm_sum_i64(writer->job->comm, csv->guarded_cells);
    if (guarded > 0)
        job_note(writer->job,
                 "%s: %s text cell%s that a spreadsheet would run as a formula now start%s with an "
                 "apostrophe; --keep-formulas turns this off",
                 writer->plan.path, text_count(guarded).text, guarded > 1 ? "s" : "",
                 guarded > 1 ? "" : "s");
    TRY(output_commit(&csv->output.file, writer->plan.set));
    note_needed_flags(writer, csv->missing_words);
    return STATUS_OK;
}

static void csv_discard(void *state) {
    ordered_discard(&((CsvWriter *)state)->output);
}

const WriterFormat csv_writer = {.ending = ".csv",
                                 .begin = csv_begin,
                                 .add = csv_add,
                                 .end_part = csv_end_part,
                                 .commit = csv_commit,
                                 .discard = csv_discard};
