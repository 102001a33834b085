// Formats that store columns apart read a column only once it is used. Until then, what only its
// cells can tell is pending.
#include "table/reader.h"

#include "table/cells/evidence.h"
#include "table/cells/levels.h"

// Takes the listed columns that wait for `pending` off the waiting list, so that they can be
// scanned.
static Status take_pending(Table *table, ColumnList list, Pending pending, Arena *arena,
                           ColumnList *taken) {
    int *columns = ARENA_ARRAY(arena, int, list.count);
    TRY(comm_agree(table->comm, arena_status(arena)));
    *taken = (ColumnList){0, columns};
    for (int i = 0; i < list.count; i++) {
        Column *column = &table->columns[list.columns[i]];
        if (column->pending == pending) {
            column->pending = PENDING_NOTHING;
            columns[taken->count++] = list.columns[i];
        }
    }
    return STATUS_OK;
}

// Telling a cell's kind is slow, and a repeat adds nothing but a count. So a column remembers the
// kinds of its first values, and a chunk those of the texts that its rows share.
enum { REMEMBERED_VALUES = 1024, MEMO_SIZE = 256 };

typedef struct {
    int count;
    LevelSet *sets; // by column; a level's count is its CellKind
} KnownKinds;

static void known_kinds_release(KnownKinds *known) {
    for (int i = 0; i < known->count && known->sets; i++)
        levels_release(&known->sets[i]);
}

static CellKind add_cell(Evidence *evidence, LevelSet *known, const CellRules *rules, int64_t row,
                         Span cell) {
    const int level = levels_find(known, cell);
    if (level >= 0) {
        evidence->counts[known->levels[level].count]++;
        return (CellKind)known->levels[level].count;
    }
    const CellKind kind = evidence_add(evidence, rules, row, cell);
    if (kind != KIND_MISSING && known->count < REMEMBERED_VALUES && cell.length < 64)
        levels_add(known, cell, kind);
    return kind;
}

static void add_column(const Scan *scan, int slot, Evidence *evidence, LevelSet *known) {
    const char *texts[MEMO_SIZE] = {0};
    int16_t repeats[MEMO_SIZE] = {0};
    CellKind kinds[MEMO_SIZE];
    for (int row = 0; row < scan->count; row++) {
        const char *text = scan->texts[row * scan->as_texts.count + slot];
        const uintptr_t at = (uintptr_t)text / 2 % MEMO_SIZE;
        if (!text)
            continue;
        if (text == texts[at]) {
            repeats[at]++;
            continue;
        }
        const CellKind kind =
            add_cell(evidence, known, scan->table->rules, scan->first + row, span_of(text));
        if (!texts[at] && kind != KIND_MISSING)
            texts[at] = text, kinds[at] = kind;
    }
    for (int at = 0; at < MEMO_SIZE; at++)
        if (texts[at])
            evidence->counts[kinds[at]] += repeats[at];
}

static Status find_types(Table *table, ColumnList list, Arena *scratch) {
    SCOPED(scan_end) Scan scan = {0};
    SCOPED(known_kinds_release)
    KnownKinds known = {list.count, ARENA_ARRAY(scratch, LevelSet, list.count)};
    Evidence *evidence = ARENA_ARRAY(scratch, Evidence, list.count);
    TRY(comm_agree(table->comm, arena_status(scratch)));
    for (int i = 0; i < list.count; i++)
        table->columns[list.columns[i]].words.real = ~0U; // so that the evidence sees them
    TRY(scan_begin(table, (ColumnList){0}, list, &scan));
    while (scan_next(&scan))
        for (int slot = 0; slot < list.count; slot++)
            add_column(&scan, slot, &evidence[slot], &known.sets[slot]);
    TRY(scan_status(&scan));
    evidence_pool(table->comm, evidence, list.count, 0);
    decide_column_types(table, evidence, list.columns, list.count);
    return comm_agree(table->comm, arena_status(&table->arena));
}

static Status find_long_integers(Table *table, ColumnList list, Arena *scratch) {
    SCOPED(scan_end) Scan scan = {0};
    int *is_long = ARENA_ARRAY(scratch, int, list.count);
    TRY(comm_agree(table->comm, arena_status(scratch)));
    TRY(scan_begin(table, list, (ColumnList){0}, &scan));
    scan.allows_infinity = true;
    while (scan_next(&scan))
        for (int row = 0; row < scan.count; row++)
            for (int i = 0; i < list.count; i++)
                is_long[i] |= fabs(scan.numbers[row * list.count + i]) >= 0x1p53;
    comm_reduce_all(table->comm, is_long, list.count, MPI_INT, MPI_MAX);
    for (int i = 0; i < list.count; i++)
        table->columns[list.columns[i]].needs_text |= is_long[i] != 0;
    return scan_status(&scan);
}

Status pending_settle(Table *table, ColumnList list, Pending pending) {
    SCOPED_ARENA(scratch);
    ColumnList taken;
    TRY(take_pending(table, list, pending, &scratch, &taken));
    if (taken.count == 0)
        return STATUS_OK;
    return (pending == PENDING_TYPE ? find_types : find_long_integers)(table, taken, &scratch);
}

static void mark_unused(Table *table, Names names, bool is_unused) {
    for (int i = 0; i < names.count; i++) {
        const int column = names.names[i] ? table_find(table, names.names[i]) : -1;
        if (column >= 0)
            table->columns[column].is_unused = is_unused;
    }
}

Status pending_settle_used(Table *table) {
    const ColumnUse *use = &table->rules->options.use;
    SCOPED_ARENA(scratch);
    int *used = ARENA_ARRAY(&scratch, int, table->column_count), count = 0;
    for (int c = 0; c < table->column_count; c++)
        table->columns[c].is_unused = use->features.count > 0;
    mark_unused(table, use->features, false);
    mark_unused(table, use->dropped, true);
    mark_unused(table, use->others, false);
    for (int c = 0; c < table->column_count && used; c++) {
        Column *column = &table->columns[c];
        if (column->is_nested) {
            column->pending = PENDING_NOTHING;
            column->problem = arena_printf(
                &table->arena,
                "%s, column '%s': it is nested (a list, a struct or a map), and only flat columns "
                "are read; flatten it, or leave it out with --drop",
                table->path, column->name);
        }
        if (!column->is_unused)
            used[count++] = c;
    }
    TRY(comm_agree(table->comm, arenas_status(&scratch, &table->arena)));
    if (table->rules->options.part)
        return STATUS_OK;
    return pending_settle(table, (ColumnList){count, used}, PENDING_TYPE);
}
