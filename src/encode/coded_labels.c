#include "encode/coded_labels.h"

#include "encode/cleaning.h"
#include "text/number_text.h"

static Status refuse(const Table *table, int column, const double *values, const char *role,
                     const FillValues *fills) {
    char list[MAX_FILL_VALUES * (NUMBER_TEXT_SIZE + 1)], *end = list;
    int64_t cells = 0, first = INT64_MAX;
    for (int f = 0; f < fills->count; f++) {
        const double value = fills->of[f].found.value;
        end = stpcpy(end, f > 0 ? "," : "");
        end += number_format(value, end);
        for (int64_t i = 0; i < table->rows.count; i++) {
            cells += values[i] == value;
            first = values[i] == value ? min_i64(first, table->rows.first + i) : first;
        }
    }
    cells = comm_sum_i64(table->comm, cells);
    comm_reduce_all(table->comm, &first, 1, MPI_INT64_T, MPI_MIN);
    return REFUSE(
        "%s: the %s '%s' holds %s in %s cell%s, first in row %s, apart from all its other "
        "values; give --na=%s if that stands for a missing cell, or --not-na=%s to keep "
        "it as a real value",
        table->path, role, table->columns[column].name, list, text_count(cells).text,
        cells > 1 ? "s" : "", table_name_row(table, first).text, list, list);
}

static Status revise(const Table *table, const double *values, FillValues *fills) {
    enum { CHUNK = 1024 };
    SCOPED_ARENA(scratch);
    Sketch sketches[2] = {sketch_create(table->rows.total, 1, &scratch)};
    Tally *tally = ARENA_ARRAY(&scratch, Tally, 1);
    TRY(comm_agree(table->comm, arena_status(&scratch)));
    for (int64_t first = 0; first < table->rows.count; first += CHUNK) {
        const int count = (int)min_i64(CHUNK, table->rows.count - first);
        double cells[CHUNK];
        memcpy(cells, values + first, count * sizeof *cells);
        for (int f = 0; f < fills->count; f++)
            for (int i = 0; i < count; i++)
                cells[i] = cells[i] == fills->of[f].found.value ? NAN : cells[i];
        sketch_sample(sketches, cells, table->rows.first + first, count);
        sketch_extremes(sketches, 0, cells, count);
    }
    sketch_pool(table->comm, sketches);
    for (; tally->count < fills->count; tally->count++)
        tally->of[tally->count] = fills->of[tally->count].found;
    tally_sketches(sketches, tally);
    *fills = find_fill_values(tally, false);
    return STATUS_OK;
}

Status refuse_coded_labels(const Table *table, int column, const double *values, const char *role,
                           bool are_classes) {
    if (table->columns[column].type != COLUMN_NUMBER || table->columns[column].is_kept)
        return STATUS_OK;
    FillValues found = {0};
    TRY(revise(table, values, &found));
    // Many cells of one value hide its neighbours from a sketch, so look again without them.
    if (found.count > 0)
        TRY(revise(table, values, &found));
    FillValues fills = {0};
    for (const FillValue *fill = found.of; fill < found.of + found.count; fill++) {
        const double value = fill->found.value;
        const bool may_be_class = fill->kind != FILL_CODE && value >= -1;
        if (fill->kind != FILL_ZERO && !(are_classes && may_be_class) &&
            !is_real_number(table, value))
            fills.of[fills.count++] = *fill;
    }
    return fills.count > 0 ? refuse(table, column, values, role, &fills) : STATUS_OK;
}
