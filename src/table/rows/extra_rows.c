#include "table/rows/search.h"

// For formats that read columns apart. Only a word can have misled them.
static Status retype_text_columns(Table *table) {
    SCOPED_ARENA(scratch);
    int *columns = ARENA_ARRAY(&scratch, int, table->column_count), count = 0;
    TRY(comm_agree(table->comm, arena_status(&scratch)));
    for (int c = 0; c < table->column_count; c++) {
        Column *column = &table->columns[c];
        if (!column->first_word)
            continue;
        column_forget_type(column);
        column->pending = PENDING_TYPE;
        columns[count++] = c;
    }
    return pending_settle(table, (ColumnList){count, columns}, PENDING_TYPE);
}

// Leaves out either notes or totals, since the one can hide the other.
static Status seek_at_edges(Table *table, int64_t first_misfit) {
    SCOPED_ARENA(scratch);
    SCOPED(run_list_release) RunList found = {0};
    const bool keeps_all = table->rules->options.total_rows == ROWS_KEEP;
    if (table->rows.total < 2 || (keeps_all && first_misfit == INT64_MAX))
        return STATUS_OK;
    // Parquet decodes a column of the last row group whole, so few are looked at.
    Probes probes;
    Edge start, end;
    TRY(probes_choose(table, USED_COLUMNS, EDGE_NUMBERS, 1, &scratch, &probes));
    TRY(edge_read(table, probes, true, &end));
    TRY(find_notes(table, &end, first_misfit, &found));
    if (!comm_any(table->comm, found.count > 0) && !keeps_all) {
        TRY(edge_read(table, probes, false, &start));
        TRY(find_totals(table, &start, &end, &found));
    }
    return table_leave_out(table, &found, 0);
}

Status table_seek_extra_rows(Table *table, const ExtraRowSearch *search) {
    static const ExtraRowSearch by_columns = {.first_misfit = INT64_MAX,
                                              .retype = retype_text_columns};
    search = search ? search : &by_columns;
    int64_t typed_without = table->left_out.count;
    if (!search->has_no_empty_rows && table->rules->options.empty_rows != ROWS_KEEP) {
        SCOPED(run_list_release) RunList found = {0};
        TRY(find_empty_rows(table, search->first_misfit, &found));
        TRY(table_leave_out(table, &found, 0));
    }
    for (;;) {
        const int64_t before = table->left_out.count;
        TRY(seek_at_edges(table, search->first_misfit));
        if (table->left_out.count > typed_without)
            TRY(search->retype(table));
        typed_without = table->left_out.count;
        if (table->left_out.count == before)
            return STATUS_OK;
    }
}
