// A look at the first or the last rows of a table.
#include "table/rows/search.h"

#include "table/cells/levels.h"

Status probes_choose(const Table *table, ColumnsInUse use, int numbers, int texts, Arena *arena,
                     Probes *probes) {
    int *as_numbers = ARENA_ARRAY(arena, int, table->column_count);
    int *as_texts = ARENA_ARRAY(arena, int, table->column_count);
    TRY(comm_agree(table->comm, arena_status(arena)));
    *probes = (Probes){{0, as_numbers}, {0, as_texts}};
    for (int c = 0; c < table->column_count; c++) {
        const Column *column = &table->columns[c];
        if (column->is_nested || use == (column->is_unused ? USED_COLUMNS : UNUSED_COLUMNS))
            continue;
        const bool is_wanted_number = numbers == INT_MAX || (column->type == COLUMN_NUMBER &&
                                                             probes->numbers.count < numbers);
        if (column->type == COLUMN_TEXT && (column->is_index || texts-- > 0))
            as_texts[probes->texts.count++] = c;
        else if (column->type != COLUMN_TEXT && !column->is_index && is_wanted_number)
            as_numbers[probes->numbers.count++] = c;
    }
    return STATUS_OK;
}

static void add_text(const Table *table, int column, Span cell, EdgeRow *row) {
    bool is_plain;
    const CellKind kind = cell_kind(table->rules, cell, &is_plain);
    const bool is_word = kind == KIND_WORD || kind == KIND_CODE;
    const bool is_value = kind_is_number(kind) || kind_is_time(kind);
    if (!table->columns[column].is_index && !(row->filled > 0 && is_ruled(cell)))
        row->filled++, row->values += is_value;
    row->text_bytes += cell.length;
    const RowLabel label = row_label(cell);
    if (label > row->label)
        row->label = label, row->label_hash = span_hash(cell);
    if (column > row->lead_column)
        return;
    row->lead_column = column;
    row->lead_hash = span_hash(cell);
    row->lead_is_word = is_word, row->lead_is_value = is_value;
    row->lead_is_name = is_word && cell.length > 3 && !is_digit(cell.text[0]);
    row->sign = note_sign(cell);
}

static EdgeRow describe_row(const Scan *scan, int i) {
    EdgeRow row = {.place = left_out_place(&scan->table->left_out, scan->first + i),
                   .numbers = {NAN, NAN},
                   .lead_column = INT_MAX};
    for (int slot = 0; slot < scan->as_numbers.count; slot++) {
        const double value = scan->numbers[i * scan->as_numbers.count + slot];
        if (slot < EDGE_NUMBERS)
            row.numbers[slot] = value;
        if (!isnan(value) && row.filled == 0)
            row.lead_column = scan->as_numbers.columns[slot], row.lead_is_value = true;
        row.filled += !isnan(value), row.values += !isnan(value);
    }
    for (int slot = 0; slot < scan->as_texts.count; slot++) {
        const char *text = scan->texts[i * scan->as_texts.count + slot];
        if (text)
            add_text(scan->table, scan->as_texts.columns[slot], span_trim(span_of(text)), &row);
    }
    return row;
}

Status edge_read(const Table *table, Probes probes, bool is_end, Edge *edge) {
    const int64_t total = table->rows.total;
    SCOPED(scan_end) Scan scan = {0};
    memset(edge, 0, sizeof *edge);
    edge->count = (int)min_i64(EDGE_ROWS, total);
    TRY(scan_begin_unsettled(table, probes.numbers, probes.texts, &scan));
    scan.allows_infinity = scan.is_verbatim = true;
    if (is_end)
        scan.first = max_i64(scan.first, total - edge->count);
    else
        scan.end = min_i64(scan.end, edge->count);
    while (scan_next(&scan))
        for (int i = 0; i < scan.count; i++)
            edge->rows[is_end ? total - 1 - (scan.first + i) : scan.first + i] =
                describe_row(&scan, i);
    comm_reduce_all(table->comm, edge->rows, sizeof edge->rows, MPI_BYTE, MPI_BOR);
    return comm_agree(table->comm, scan.status);
}
