// Reading one whole column: targets, ids and classes.
#include "table/cells/levels.h"
#include "table/scan.h"

Status table_read_numbers(const Table *table, int column, Arena *arena, double **values) {
    SCOPED(scan_end) Scan scan = {0};
    TRY(scan_begin(table, (ColumnList){1, &column}, (ColumnList){0}, &scan));
    *values = ARENA_ARRAY(arena, double, table->rows.count);
    TRY(comm_agree(table->comm, arena_status(arena)));
    while (scan_next(&scan))
        memcpy(*values + (scan.first - table->rows.first), scan.numbers,
               scan.count * sizeof(double));
    return scan_status(&scan);
}

static Status keep_texts(const Scan *scan, Arena *arena, const char **texts) {
    int64_t bytes = 0;
    for (int i = 0; i < scan->count; i++)
        bytes += scan->texts[i] ? (int64_t)strlen(scan->texts[i]) + 1 : 0;
    char *next = ARENA_ARRAY(arena, char, bytes);
    for (int i = 0; i < scan->count && next; i++) {
        if (scan->texts[i]) {
            texts[i] = next;
            next = stpcpy(next, scan->texts[i]) + 1;
        }
    }
    return arena_status(arena);
}

Status table_read_texts(const Table *table, int column, Arena *arena, const char ***texts) {
    SCOPED(scan_end) Scan scan = {0};
    TRY(scan_begin(table, (ColumnList){0}, (ColumnList){1, &column}, &scan));
    scan.is_verbatim = true;
    *texts = ARENA_ARRAY(arena, const char *, table->rows.count);
    TRY(comm_agree(table->comm, arena_status(arena)));
    while (scan_next(&scan))
        scan.status = keep_texts(&scan, arena, *texts + (scan.first - table->rows.first));
    return scan_status(&scan);
}

// The codes are positions in this rank's own set.
static Status read_local_codes(const Table *table, int column, LevelSet *set, int *codes) {
    SCOPED(scan_end) Scan scan = {0};
    TRY(scan_begin(table, (ColumnList){0}, (ColumnList){1, &column}, &scan));
    scan.omits_marks = true;
    while (scan_next(&scan))
        for (int i = 0; i < scan.count; i++)
            *codes++ = scan.texts[i] ? levels_add(set, level_name(scan.texts[i]), 1) : -1;
    return scan_status(&scan);
}

Status table_read_categories(const Table *table, int column, Arena *arena, Categories *categories) {
    SCOPED_ARENA(scratch);
    SCOPED(levels_release) LevelSet set = {0};
    int *codes = ARENA_ARRAY(arena, int, table->rows.count);
    TRY(comm_agree(table->comm, arena_status(arena)));
    TRY(read_local_codes(table, column, &set, codes));
    Span *local_names = ARENA_ARRAY(&scratch, Span, set.count);
    TRY(comm_agree(table->comm, arena_status(&scratch)));
    for (int i = 0; i < set.count; i++)
        local_names[i] = set.levels[i].name;
    TRY(levels_pool(table->comm, &set, 1));
    TRY(levels_check_limit(&set, table->path, table->columns[column].name));
    for (int64_t i = 0; i < table->rows.count; i++)
        codes[i] = codes[i] < 0 ? -1 : levels_find(&set, local_names[codes[i]]);
    *categories = (Categories){set.count, ARENA_ARRAY(arena, const char *, set.count), codes};
    for (int i = 0; i < set.count && categories->names; i++)
        categories->names[i] = arena_printf(arena, "%s", set.levels[i].name.text);
    return comm_agree(table->comm, arena_status(arena));
}
