#include "commands/shared/key_column.h"

#include "encode/respell.h"
#include "table/cells/spelling.h"

static Status count_levels(const Table *table, const Categories *read, LevelSet *set) {
    SCOPED_ARENA(scratch);
    int64_t *cells = ARENA_ARRAY(&scratch, int64_t, read->count);
    TRY(comm_agree(table->comm, arena_status(&scratch)));
    for (int64_t i = 0; i < table->rows.count; i++)
        if (read->codes[i] >= 0)
            cells[read->codes[i]]++;
    comm_reduce_all(table->comm, cells, read->count, MPI_INT64_T, MPI_SUM);
    for (int k = 0; k < read->count; k++)
        levels_add(set, span_of(read->names[k]), cells[k]);
    return STATUS_OK;
}

static Status recode(const LevelSet *all, const Spellings *spellings, int64_t rows,
                     const Categories *read) {
    SCOPED_ARENA(scratch);
    int *codes = ARENA_ARRAY(&scratch, int, read->count);
    TRY(arena_status(&scratch));
    for (int k = 0; k < read->count; k++) {
        codes[k] = levels_find(all, span_of(read->names[k]));
        if (codes[k] < 0)
            codes[k] = spellings_find(spellings, span_of(read->names[k]));
    }
    for (int64_t i = 0; i < rows; i++)
        read->codes[i] = read->codes[i] < 0 ? -1 : codes[read->codes[i]];
    return STATUS_OK;
}

static Status join_levels(const Table *const tables[2], LevelSet *const sets[2],
                          const Categories read[2], Arena *arena, KeyColumn *key) {
    SCOPED(levels_release) LevelSet all = {0};
    SCOPED(spellings_release) Spellings spellings = {0};
    for (int side = 0; side < 2; side++)
        for (int k = 0; k < sets[side]->count; k++)
            levels_add(&all, sets[side]->levels[k].name, sets[side]->levels[k].count);
    TRY(levels_check_limit(&all, tables[0]->path, key->column));
    levels_sort(&all);
    spellings_index(&all, &spellings);
    if (sets[0]->is_out_of_memory || sets[1]->is_out_of_memory || all.is_out_of_memory ||
        spellings.keys.is_out_of_memory)
        return FAIL("out of memory for the levels of column '%s'", key->column);
    for (int side = 0; side < 2 && tables[side]; side++) {
        TRY(recode(&all, &spellings, tables[side]->rows.count, &read[side]));
        key->keys[side] = read[side].codes;
    }
    key->levels = (Names){all.count, ARENA_ARRAY(arena, const char *, all.count)};
    for (int k = 0; k < all.count && key->levels.names; k++)
        key->levels.names[k] = arena_printf(arena, "%s", all.levels[k].name.text);
    return arena_status(arena);
}

Status key_column_read(const Job *job, const Table *const tables[2], const char *name,
                       const char *flag, Arena *arena, KeyColumn *key) {
    SCOPED(levels_release) LevelSet first = {0};
    SCOPED(levels_release) LevelSet second = {0};
    LevelSet *const sets[] = {&first, &second};
    Categories read[2] = {0};
    int columns[2] = {0};
    for (int side = 0; side < (tables[1] ? 2 : 1); side++) {
        TRY(table_require(tables[side], name, flag, &columns[side]));
        TRY(table_read_categories(tables[side], columns[side], arena, &read[side]));
        TRY(count_levels(tables[side], &read[side], sets[side]));
    }
    const Column *column = &tables[0]->columns[columns[0]];
    *key = (KeyColumn){.column = column->name};
    bool has_changed = false;
    if (!column->is_kept)
        TRY(comm_agree(job->comm, respell_levels(job, key->column, &first,
                                                 tables[1] ? &second : NULL, &has_changed)));
    return comm_agree(job->comm, join_levels(tables, sets, read, arena, key));
}
