// Rows whose every cell is missing. The search takes more columns only while some row has been
// missing in all so far, so in most tables it ends with the first.
#include "table/rows/search.h"

typedef struct {
    const Table *table;
    uint8_t *is_filled; // a bit for each of this rank's rows
    int64_t *missing;   // by column
    int64_t empty;      // rows of the whole table that no column has filled yet
} EmptySearch;

static bool is_filled(const EmptySearch *search, int64_t own_row) {
    return search->is_filled[own_row / 8] >> own_row % 8 & 1;
}

static void mark_chunk(const Scan *scan, EmptySearch *search) {
    const ColumnList numbers = scan->as_numbers, texts = scan->as_texts;
    for (int i = 0; i < scan->count; i++) {
        int missing = 0;
        for (int slot = 0; slot < numbers.count; slot++)
            if (isnan(scan->numbers[i * numbers.count + slot]))
                missing++, search->missing[numbers.columns[slot]]++;
        for (int slot = 0; slot < texts.count; slot++)
            if (!scan->texts[i * texts.count + slot])
                missing++, search->missing[texts.columns[slot]]++;
        const int64_t row = scan->first + i - search->table->rows.first;
        if (missing < numbers.count + texts.count)
            search->is_filled[row / 8] |= (uint8_t)(1 << row % 8);
        else
            search->empty += !is_filled(search, row);
    }
}

static ColumnList take_columns(ColumnList *list, int count) {
    const ColumnList taken = {(int)min_i64(count, list->count), list->columns};
    *list = (ColumnList){list->count - taken.count, list->columns + taken.count};
    return taken;
}

static Status read_columns(EmptySearch *search, Probes *left, int count) {
    const Comm comm = search->table->comm;
    SCOPED(scan_end) Scan scan = {0};
    const ColumnList numbers = take_columns(&left->numbers, count);
    const ColumnList texts = take_columns(&left->texts, count - numbers.count);
    TRY(scan_begin_unsettled(search->table, numbers, texts, &scan));
    scan.allows_infinity = scan.is_verbatim = true;
    search->empty = 0;
    while (scan_next(&scan))
        mark_chunk(&scan, search);
    search->empty = comm_sum_i64(comm, search->empty);
    return comm_agree(comm, scan.status);
}

static Status narrow_down(EmptySearch *search, Probes left) {
    for (int count = 1; search->empty > 0 && left.numbers.count + left.texts.count > 0; count *= 4)
        TRY(read_columns(search, &left, count));
    return STATUS_OK;
}

static Status choose_all_but_index(const Table *table, ColumnsInUse use, Arena *arena,
                                   Probes *probes) {
    TRY(probes_choose(table, use, INT_MAX, INT_MAX, arena, probes));
    while (probes->texts.count > 0 && table->columns[probes->texts.columns[0]].is_index)
        take_columns(&probes->texts, 1);
    return STATUS_OK;
}

// Where every column is often missing, so now and then are all of a real row's cells.
static bool are_due_to_chance(const EmptySearch *search) {
    // Cells seldom go missing independently.
    enum { MOST_TIMES_EXPECTED = 30 };
    const Table *table = search->table;
    const double others = (double)(table->rows.total - search->empty);
    comm_reduce_all(table->comm, search->missing, table->column_count, MPI_INT64_T, MPI_SUM);
    double expected = others;
    for (int c = 0; c < table->column_count && others > 0; c++)
        if (search->missing[c] > 0)
            expected *= (double)(search->missing[c] - search->empty) / others;
    return others == 0 ||
           (expected >= 1 && (double)search->empty <= MOST_TIMES_EXPECTED * expected);
}

static Status search_begin(const Table *table, Arena *arena, EmptySearch *search) {
    *search = (EmptySearch){table, ARENA_ARRAY(arena, uint8_t, table->rows.count / 8 + 1),
                            ARENA_ARRAY(arena, int64_t, table->column_count), table->rows.total};
    return comm_agree(table->comm, arena_status(arena));
}

Status count_rows_without(const Table *table, Probes probes, int64_t *count) {
    SCOPED_ARENA(scratch);
    EmptySearch search;
    TRY(search_begin(table, &scratch, &search));
    TRY(narrow_down(&search, probes));
    *count = search.empty;
    return STATUS_OK;
}

Status find_empty_rows(const Table *table, int64_t limit, RunList *found) {
    SCOPED_ARENA(scratch);
    Probes used, unused;
    TRY(choose_all_but_index(table, USED_COLUMNS, &scratch, &used));
    TRY(choose_all_but_index(table, UNUSED_COLUMNS, &scratch, &unused));
    if (used.numbers.count + used.texts.count < 2)
        return STATUS_OK;
    EmptySearch search;
    TRY(search_begin(table, &scratch, &search));
    TRY(narrow_down(&search, used));
    if (search.empty == 0 ||
        (table->rules->options.empty_rows == ROWS_AUTO && are_due_to_chance(&search)))
        return STATUS_OK;
    TRY(narrow_down(&search, unused));
    for (int64_t i = 0; i < table->rows.count; i++) {
        const int64_t place = left_out_place(&table->left_out, table->rows.first + i);
        if (!is_filled(&search, i) && place < limit)
            run_list_add(found, place, ROW_EMPTY);
    }
    return STATUS_OK;
}
