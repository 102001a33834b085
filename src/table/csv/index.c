#include "table/csv/index.h"

#include "table/rows/extra_rows.h"

#include <stdlib.h>

enum { ROWS_BETWEEN_MARKS = 512, RECENT_ROWS = 64 };
_Static_assert((int)RECENT_ROWS >= (int)EDGE_ROWS, "the tail's mark must precede the edge");

// What a rank finds in its bytes, with places that count from its first.
typedef struct {
    int64_t end; // where the next row starts; -1 after a fault
    int64_t rows, places;
    RunList left_out;
    Evidence *evidence;
    Mark recent[RECENT_ROWS];
} TextRange;

static void range_release(TextRange *range) {
    run_list_release(&range->left_out);
}

static bool has_right_width(const TextTable *text) {
    const Records *r = &text->records;
    bool fits = r->count >= text->dialect.fewest_fields;
    for (int k = text->dialect.field_count; k < r->count && fits; k++)
        fits = without_white_space(r->fields[k]).length == 0;
    return fits;
}

static Status refuse_width(const Table *table, Records *r) {
    const int expected = ((const TextTable *)table->state)->dialect.field_count;
    return RECORD_FAULT(
        r, "it has %d field%s, but %s has %d; %s, or see --delimiter and --skip-lines", r->count,
        r->count == 1 ? "" : "s", table->has_names ? "the header" : "the first row", expected,
        r->count > expected ? "quote any cell that holds the delimiter"
        : r->start + r->position + 2 >= r->stream->size
            ? "if the file is not cut short, complete or remove this last line"
            : "complete or remove the line");
}

static Status admit_misfit(const Table *table, TextTable *text, int64_t place) {
    bool is_plain;
    const CellKind kind = cell_kind(table->rules, span_trim(text->records.fields[0]), &is_plain);
    // A lone minus sign is what is left of a row that was cut short.
    if ((kind != KIND_WORD && kind != KIND_CODE) || span_is(text->records.fields[0], "-"))
        return refuse_width(table, &text->records);
    if (text->misfit.place == INT64_MAX)
        text->misfit = (Mark){place, text->records.offset};
    return STATUS_OK;
}

// The first of three or more fields may be an index.
static bool may_be_empty(const CellRules *rules, const Records *records) {
    for (int k = records->count - 1; k >= (records->count > 2); k--) {
        const Span cell = span_trim(records->fields[k]);
        if (!cell_is_missing(rules, cell) && !cell_is_mark(rules, cell))
            return false;
    }
    return records->count > 1;
}

static Status leave_mark(TextTable *text, int64_t count) {
    if (count == text->mark_capacity) {
        int64_t *marks = realloc(text->marks, (2 * count + 16) * sizeof *marks);
        if (!marks)
            return FAIL("out of memory reading %s", text->records.stream->path);
        text->marks = marks, text->mark_capacity = 2 * count + 16;
    }
    text->marks[count] = text->records.offset;
    return STATUS_OK;
}

static Status index_range(const Table *table, TextRange *range) {
    TextTable *text = table->state;
    Records *records = &text->records;
    memset(range->evidence, 0, table->column_count * sizeof *range->evidence);
    run_list_release(&range->left_out);
    range->rows = range->places = 0;
    range->end = -1;
    text->misfit = (Mark){.place = INT64_MAX};
    text->may_have_empty_rows = false;
    const bool keeps_blanks = table->rules->options.empty_rows == ROWS_KEEP;
    records_seek(records, text->start);
    for (int64_t offset;;) {
        TRY(records_peek(records, &offset));
        if (offset >= text->limit) {
            range->end = offset;
            return STATUS_OK;
        }
        TRY(records_next(records));
        if (is_empty_line(records))
            continue;
        const int64_t place = range->places++;
        if (place % ROWS_BETWEEN_MARKS == 0)
            TRY(leave_mark(text, place / ROWS_BETWEEN_MARKS));
        const bool is_blank = records_is_blank(records);
        if (is_blank ? !keeps_blanks || records->count == 1
                     : dialect_is_header(&text->dialect, records)) {
            run_list_add(&range->left_out, place, is_blank ? ROW_EMPTY : ROW_HEADER);
            continue;
        }
        if (!has_right_width(text) && !is_blank)
            TRY(admit_misfit(table, text, place));
        text->may_have_empty_rows |= may_be_empty(table->rules, records);
        range->recent[range->rows % RECENT_ROWS] = (Mark){place, records->offset};
        evidence_add_row(range->evidence, table->rules, range->rows++, records->fields,
                         (int)min_i64(records->count, table->column_count));
    }
}

// Takes the first line that starts in the rank's bytes for the start of a row.
static Status guess_start(const Table *table) {
    TextTable *text = table->state;
    const int64_t data = text->dialect.data_offset;
    const RowRange bytes = range_of_rank(table->comm, table->stream->size - data);
    text->limit = data + bytes.first + bytes.count;
    records_seek(&text->records, data + bytes.first - (bytes.first > 0));
    if (bytes.first > 0)
        TRY(records_skip_line(&text->records));
    return records_peek(&text->records, &text->start);
}

// A guess that fell inside quotes shows when the rank before ends elsewhere, and that range is
// read again. Rank 0 is right from the start, so each round settles at least one more rank, and the
// lowest rank with a fault has met a real one.
static Status index_ranges(const Table *table, TextRange *range) {
    const Comm comm = table->comm;
    TextTable *text = table->state;
    TRY(comm_agree(comm, guess_start(table)));
    Status status = STATUS_OK;
    for (bool is_stale = true; comm_any(comm, is_stale);) {
        if (is_stale)
            status = index_range(table, range);
        int64_t start = -1;
        comm_send_and_receive(comm, &range->end, comm.rank + 1 < comm.size ? sizeof start : 0,
                              comm.rank + 1, &start, comm.rank > 0 ? sizeof start : 0,
                              comm.rank - 1);
        is_stale = start >= 0 && start != text->start;
        text->start = is_stale ? start : text->start;
    }
    if (comm_sum_below(comm, status != STATUS_OK) == 0)
        status = records_locate(&text->records, status);
    return comm_agree(comm, status);
}

Status index_find_homes(Table *table) {
    const Comm comm = table->comm;
    TextTable *text = table->state;
    SCOPED_ARENA(scratch);
    Mark *homes = ARENA_ARRAY(&scratch, Mark, comm.size);
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (int rank = 1; rank < comm.size; rank++) {
        const int64_t place = table_places_to_scan(table, rank).first;
        const int64_t mark = (place - text->indexed.first) / ROWS_BETWEEN_MARKS;
        if (range_holds(text->indexed, place))
            homes[rank] =
                (Mark){text->indexed.first + mark * ROWS_BETWEEN_MARKS, text->marks[mark]};
    }
    comm_reduce_all(comm, homes, 2 * (int64_t)comm.size, MPI_INT64_T, MPI_SUM);
    text->home = comm.rank > 0 ? homes[comm.rank] : (Mark){0, text->dialect.data_offset};
    return STATUS_OK;
}

// Gives every rank the root's mark, whose place counts from the root's first.
static Mark share_mark(const Table *table, Mark mark, int root) {
    mark.place += table->comm.rank == root ? ((const TextTable *)table->state)->indexed.first : 0;
    comm_broadcast(table->comm, &mark, sizeof mark, root);
    return mark;
}

Status index_text(Table *table, Evidence *evidence) {
    const Comm comm = table->comm;
    TextTable *text = table->state;
    SCOPED(range_release) TextRange range = {.evidence = evidence};
    TRY(index_ranges(table, &range));
    text->indexed = (RowRange){comm_sum_i64(comm, range.places), comm_sum_below(comm, range.places),
                               range.places};
    const int last = (int)comm_max(comm, range.rows >= RECENT_ROWS ? comm.rank : -1);
    if (last >= 0)
        text->tail = share_mark(table, range.recent[range.rows % RECENT_ROWS], last);
    const int first = (int)comm_min(comm, text->misfit.place < INT64_MAX ? comm.rank : comm.size);
    if (first < comm.size)
        text->misfit = share_mark(table, text->misfit, first);
    text->may_have_empty_rows = comm_any(comm, text->may_have_empty_rows);
    table->rows = range_of_rank(comm, text->indexed.total);
    TRY(index_find_homes(table));
    TRY(table_leave_out(table, &range.left_out, text->indexed.first));
    evidence_pool(comm, evidence, table->column_count, comm_sum_below(comm, range.rows));
    return STATUS_OK;
}

static Status gather_evidence(const Table *table, Evidence *evidence, int64_t *rows) {
    TextTable *text = table->state;
    Records *records = &text->records;
    const int64_t end = text->indexed.first + text->indexed.count;
    text->next_place = -1;
    records_seek(records, text->start);
    for (int64_t place = text->indexed.first; place < end; place += !is_empty_line(records)) {
        TRY(records_locate(records, records_next(records)));
        if (!is_empty_line(records) && !left_out_holds(&table->left_out, place))
            evidence_add_row(evidence, table->rules, (*rows)++, records->fields,
                             (int)min_i64(records->count, text->dialect.field_count));
    }
    return STATUS_OK;
}

Status index_evidence_again(const Table *table, Evidence *evidence) {
    const Comm comm = table->comm;
    const TextTable *text = table->state;
    int64_t rows = 0;
    TRY(comm_agree(comm, gather_evidence(table, evidence, &rows)));
    evidence_pool(comm, evidence, text->dialect.field_count, comm_sum_below(comm, rows));
    return STATUS_OK;
}

static Status refuse_misfit(const Table *table, TextTable *text) {
    records_seek(&text->records, text->misfit.offset);
    TRY(records_locate(&text->records, records_next(&text->records)));
    return records_locate(&text->records, refuse_width(table, &text->records));
}

Status index_check_misfit(const Table *table) {
    TextTable *text = table->state;
    if (text->misfit.place > left_out_place(&table->left_out, table->rows.total - 1)) {
        text->misfit.place = INT64_MAX;
        return STATUS_OK;
    }
    return comm_agree(table->comm, table->comm.rank == 0 ? refuse_misfit(table, text) : STATUS_OK);
}
