#include "table/writer_formats.h"

#include "base/text.h"
#include "store/ordered_output.h"
#include "table/formats.h"
#include "text/number_text.h"

#include <math.h>

typedef struct {
    OrderedOutput output;
    int64_t used, guarded_cells;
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

static void put_cell(TableWriter *writer, CellType type, const void *cell) {
    CsvWriter *csv = writer->state;
    if (csv->used + NUMBER_TEXT_SIZE > writer->buffer_bytes)
        flush(writer);
    char *out = writer->buffer + csv->used;
    if (type == CELL_DOUBLE && !isnan(*(const double *)cell))
        csv->used += number_format(*(const double *)cell, out);
    else if (type == CELL_FLOAT && !isnan(*(const float *)cell))
        csv->used += number_format_float(*(const float *)cell, out);
    else if (type == CELL_INTEGER)
        csv->used += number_format_integer(*(const int64_t *)cell, out);
    else if (type == CELL_TEXT && *(const char *const *)cell)
        put_text(writer, *(const char *const *)cell, false);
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
        // Readers skip a row with nothing in it.
        if (csv->output.written + csv->used - start == width - 1) {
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

static Status csv_begin(TableWriter *writer) {
    const Comm comm = writer->job->comm;
    CsvWriter *csv = writer->state = ARENA_ARRAY(&writer->arena, CsvWriter, 1);
    TRY(comm_agree(comm, arena_status(&writer->arena)));
    TRY(ordered_begin(comm, writer->plan.path, &csv->output));
    for (int c = 0; c < writer->plan.column_count && comm.rank == 0; c++) {
        put_text(writer, writer->plan.columns[c].name, c == 0);
        put(writer, c + 1 < writer->plan.column_count ? ',' : '\n');
    }
    return csv_end_part(writer);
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
    return output_commit(&csv->output.file);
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
