#include "table/rows/sums.h"

#include "text/number_text.h"

// With more, the label is taken for a level.
enum { MAX_CANDIDATES = 50000, LABEL_COLUMNS = 8 };

typedef struct {
    int leading, trailing;
    Probes probes;
    int spoilt_count, spoilt[SUMMED_COLUMNS]; // slots of texts that are numbers but for a few cells
    bool seeks_subtotals;
    int64_t count, capacity;
    Candidate *own;
    Arena *arena;
} Pass;

static Candidate read_row(const Pass *pass, const Scan *scan, int i) {
    const Table *table = scan->table;
    const char **texts = scan->texts + i * scan->as_texts.count;
    const int numbers = scan->as_numbers.count;
    Candidate row = {.row = scan->first + i};
    memcpy(row.values, scan->numbers + i * numbers, numbers * sizeof(double));
    const DecimalMark mark = table->rules->options.decimal;
    const bool has_comma = mark ? mark == DECIMAL_COMMA : table->rules->delimiter == ';';
    for (int k = 0; k < pass->spoilt_count; k++) {
        const char *text = texts[pass->spoilt[k]];
        double *value = &row.values[numbers + k];
        if (!text || !(number_parse_local(span_trim(span_of(text)), has_comma, value) ||
                       number_parse(span_trim(span_of(text)), value)))
            *value = NAN;
    }
    const bool is_at_edge =
        row.row < pass->leading || row.row >= table->rows.total - pass->trailing;
    for (int slot = 0; slot < scan->as_texts.count; slot++) {
        const RowLabel label = texts[slot] && (is_at_edge || pass->seeks_subtotals)
                                   ? row_label(span_of(texts[slot]))
                                   : LABEL_NONE;
        row.text_cells += texts[slot] != NULL;
        if (label > row.label && (is_at_edge || label >= LABEL_PHRASE))
            row.label = label, row.label_column = scan->as_texts.columns[slot];
    }
    return row;
}

static Status keep_candidate(Pass *pass, const Candidate *row) {
    if (pass->count == pass->capacity && pass->count <= MAX_CANDIDATES) {
        Candidate *more = ARENA_ARRAY(pass->arena, Candidate, 2 * pass->count + 16);
        TRY(arena_status(pass->arena));
        for (int64_t i = 0; i < pass->count; i++)
            more[i] = pass->own[i];
        pass->own = more, pass->capacity = 2 * pass->count + 16;
    }
    if (pass->count < pass->capacity)
        pass->own[pass->count++] = *row;
    return STATUS_OK;
}

static Status add_chunk(Pass *pass, const Scan *scan, Sums *sums) {
    for (int i = 0; i < scan->count; i++) {
        Candidate row = read_row(pass, scan, i);
        const bool is_outermost = row.row == 0 || row.row + 1 == scan->table->rows.total;
        if (row.label != LABEL_NONE || is_outermost) {
            memcpy(row.above, sums->whole, sizeof row.above);
            TRY(keep_candidate(pass, &row));
        }
        for (int c = 0; c < sums->width && row.label == LABEL_NONE; c++) {
            if (!isfinite(row.values[c]))
                continue;
            sums->whole[c].sum += row.values[c], sums->whole[c].count++;
            sums->min[c] = is_outermost ? sums->min[c] : fmin(sums->min[c], row.values[c]);
            sums->max[c] = is_outermost ? sums->max[c] : fmax(sums->max[c], row.values[c]);
        }
    }
    return STATUS_OK;
}

static Status read_own_rows(const Table *table, Pass *pass, Sums *sums) {
    SCOPED(scan_end) Scan scan = {0};
    pass->count = 0;
    for (int c = 0; c < SUMMED_COLUMNS; c++)
        sums->whole[c] = (Tally){0}, sums->min[c] = INFINITY, sums->max[c] = -INFINITY;
    TRY(scan_begin_unsettled(table, pass->probes.numbers, pass->probes.texts, &scan));
    scan.allows_infinity = scan.is_verbatim = true;
    while (scan_next(&scan))
        scan.status = add_chunk(pass, &scan, sums);
    sums->count = comm_sum_i64(table->comm, pass->count);
    return comm_agree(table->comm, scan.status);
}

static Status pool(Comm comm, const Pass *pass, Arena *arena, Sums *sums) {
    sums->candidates = ARENA_ARRAY(arena, Candidate, sums->count);
    Tally *by_rank = ARENA_ARRAY(pass->arena, Tally, (int64_t)comm.size * SUMMED_COLUMNS);
    TRY(comm_agree(comm, arenas_status(arena, pass->arena)));
    memcpy(by_rank + (int64_t)comm.rank * SUMMED_COLUMNS, sums->whole, sizeof sums->whole);
    comm_reduce_all(comm, by_rank, comm.size * (int64_t)sizeof sums->whole, MPI_BYTE, MPI_BOR);
    Candidate *own = sums->candidates + comm_sum_below(comm, pass->count);
    for (int64_t i = 0; i < pass->count; i++)
        own[i] = pass->own[i];
    for (int c = 0; c < sums->width; c++) {
        Tally *whole = &sums->whole[c];
        *whole = (Tally){0};
        for (int rank = 0; rank < comm.size; rank++) {
            for (int64_t i = 0; rank == comm.rank && i < pass->count; i++)
                own[i].above[c].sum += whole->sum, own[i].above[c].count += whole->count;
            whole->sum += by_rank[rank * SUMMED_COLUMNS + c].sum;
            whole->count += by_rank[rank * SUMMED_COLUMNS + c].count;
        }
    }
    comm_reduce_all(comm, sums->candidates, sums->count * (int64_t)sizeof *own, MPI_BYTE, MPI_BOR);
    comm_reduce_all(comm, sums->min, SUMMED_COLUMNS, MPI_DOUBLE, MPI_MIN);
    comm_reduce_all(comm, sums->max, SUMMED_COLUMNS, MPI_DOUBLE, MPI_MAX);
    return STATUS_OK;
}

Status sums_gather(const Table *table, int leading, int trailing, Arena *arena, Sums *sums) {
    SCOPED_ARENA(scratch);
    Pass pass = {
        .leading = leading, .trailing = trailing, .seeks_subtotals = true, .arena = &scratch};
    TRY(probes_choose(table, ALL_COLUMNS, SUMMED_COLUMNS, LABEL_COLUMNS, &scratch, &pass.probes));
    *sums = (Sums){.width = pass.probes.numbers.count, .text_columns = pass.probes.texts.count};
    for (int slot = 0; slot < pass.probes.texts.count && sums->width < SUMMED_COLUMNS; slot++) {
        const Column *column = &table->columns[pass.probes.texts.columns[slot]];
        if (column->has_numbers && column->problem && !column->is_index)
            pass.spoilt[pass.spoilt_count++] = slot, sums->width++;
    }
    TRY(read_own_rows(table, &pass, sums));
    if (sums->count > MAX_CANDIDATES) {
        pass.seeks_subtotals = false;
        TRY(read_own_rows(table, &pass, sums));
    }
    return pool(table->comm, &pass, arena, sums);
}
