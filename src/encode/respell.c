#include "encode/respell.h"

#include "table/cells/spelling.h"
#include "table/scan.h"
#include "text/unicode.h"

// Among more levels than this, two that look alike are chance.
enum { FEW_LEVELS = 100 };

// The spellings of one value.
typedef struct {
    int in_table[2], count;
    int chosen; // the commonest, of the training table if it has one
    bool is_doubtful;
} Group;

static int64_t cells_in(const LevelSet *set, Span name) {
    const int position = set ? levels_find(set, name) : -1;
    return position < 0 ? 0 : set->levels[position].count;
}

// Where both tables use all the spellings, keeping them apart loses nothing.
static bool is_merged(Group group) {
    if (group.in_table[0] <= 1 && group.in_table[1] <= 1)
        return group.count > 1;
    return !group.is_doubtful && group.in_table[0] + group.in_table[1] < 2 * group.count;
}

static void tell(const Job *job, const char *column, const LevelSet *all, const Group *groups,
                 const int *group_of) {
    bool has_told[2] = {false, all->count > FEW_LEVELS};
    for (int i = 0; i < all->count; i++) {
        const Group group = groups[group_of[i]];
        const bool stays = !is_merged(group);
        if (group.chosen == i || has_told[stays] ||
            (stays && group.in_table[0] + group.in_table[1] == 2 * group.count))
            continue;
        has_told[stays] = true;
        const Excerpt name = excerpt_of(all->levels[i].name),
                      chosen = excerpt_of(all->levels[group.chosen].name);
        if (stays)
            job_warn(job,
                     "column '%s' has the levels '%s' and '%s', which are kept apart; if they are "
                     "one level write them the same way, and if not, name the column in --keep",
                     column, chosen.text, name.text);
        else
            job_note(
                job,
                "column '%s' spells some levels in two ways, so '%s' is read as '%s'; name the "
                "column in --keep if they differ",
                column, name.text, chosen.text);
    }
}

static Status rewrite(const LevelSet *all, const Group *groups, const int *group_of,
                      LevelSet *set) {
    LevelSet rewritten = {0};
    for (const Level *level = set->levels; level < set->levels + set->count; level++) {
        const Group group = groups[group_of[levels_find(all, level->name)]];
        levels_add(&rewritten, is_merged(group) ? all->levels[group.chosen].name : level->name,
                   level->count);
    }
    levels_sort(&rewritten);
    levels_release(set);
    *set = rewritten;
    return set->is_out_of_memory ? FAIL("out of memory for a column's levels") : STATUS_OK;
}

Status respell_levels(const Job *job, const char *column, LevelSet *train, LevelSet *test,
                      bool *has_changed) {
    LevelSet *const sets[] = {train, test};
    SCOPED(levels_release) LevelSet all = {0};
    SCOPED(spellings_release) Spellings spellings = {0};
    for (int side = 0; side < 2; side++)
        for (int i = 0; sets[side] && i < sets[side]->count; i++)
            levels_add(&all, sets[side]->levels[i].name, sets[side]->levels[i].count);
    if (all.is_full || !all.levels)
        return STATUS_OK;
    spellings_index(&all, &spellings);
    if (all.is_out_of_memory || spellings.keys.is_out_of_memory)
        return FAIL("out of memory for the levels of column '%s'", column);
    if (spellings.keys.count == all.count)
        return STATUS_OK;
    SCOPED_ARENA(scratch);
    Group *groups = ARENA_ARRAY(&scratch, Group, spellings.keys.count);
    int *group_of = ARENA_ARRAY(&scratch, int, all.count);
    TRY(arena_status(&scratch));
    for (int i = 0; i < all.count; i++) {
        const Span name = all.levels[i].name;
        Group *group = &groups[group_of[i] = spellings_group(&spellings, name)];
        if (group->count++ == 0 ||
            cells_in(train, name) > cells_in(train, all.levels[group->chosen].name))
            group->chosen = i;
        for (int side = 0; side < 2; side++)
            group->in_table[side] += cells_in(sets[side], name) > 0;
        group->is_doubtful |= !spellings_are_safe(&spellings, name) || spellings.keys.count == 1;
    }
    tell(job, column, &all, groups, group_of);
    for (int g = 0; g < spellings.keys.count; g++)
        *has_changed |= is_merged(groups[g]);
    for (int side = 0; side < 2 && sets[side]; side++)
        TRY(rewrite(&all, groups, group_of, sets[side]));
    return STATUS_OK;
}

static Status recode(const Job *job, const char *column, const int64_t *cells, int64_t rows,
                     Categories *categories) {
    SCOPED_ARENA(scratch);
    SCOPED(levels_release) LevelSet set = {0};
    SCOPED(spellings_release) Spellings spellings = {0};
    for (int k = 0; k < categories->count; k++)
        levels_add(&set, span_of(categories->names[k]), cells[k]);
    bool has_changed = false;
    TRY(respell_levels(job, column, &set, NULL, &has_changed));
    if (!has_changed)
        return STATUS_OK;
    spellings_index(&set, &spellings);
    int *codes = ARENA_ARRAY(&scratch, int, categories->count);
    const char **names = ARENA_ARRAY(&scratch, const char *, set.count);
    if (arena_status(&scratch) != STATUS_OK || spellings.keys.is_out_of_memory)
        return FAIL("out of memory for the levels of column '%s'", column);
    for (int k = 0; k < categories->count; k++) {
        const Span name = span_of(categories->names[k]);
        codes[k] = levels_find(&set, name);
        if (codes[k] >= 0)
            names[codes[k]] = categories->names[k];
        else
            codes[k] = spellings_find(&spellings, name);
    }
    for (int64_t i = 0; i < rows; i++)
        categories->codes[i] = categories->codes[i] < 0 ? -1 : codes[categories->codes[i]];
    memcpy(categories->names, names, set.count * sizeof *names);
    categories->count = set.count;
    return STATUS_OK;
}

Status read_respelled_categories(const Job *job, const Table *table, int column, Arena *arena,
                                 Categories *categories) {
    TRY(table_read_categories(table, column, arena, categories));
    if (table->columns[column].is_kept)
        return STATUS_OK;
    SCOPED_ARENA(scratch);
    int64_t *cells = ARENA_ARRAY(&scratch, int64_t, categories->count);
    TRY(comm_agree(table->comm, arena_status(&scratch)));
    for (int64_t i = 0; i < table->rows.count; i++)
        if (categories->codes[i] >= 0)
            cells[categories->codes[i]]++;
    comm_reduce_all(table->comm, cells, categories->count, MPI_INT64_T, MPI_SUM);
    return comm_agree(table->comm, recode(job, table->columns[column].name, cells,
                                          table->rows.count, categories));
}

Status read_words_as_booleans(const Job *job, const Table *table, int column) {
    SCOPED(scan_end) Scan scan = {0};
    TRY(scan_begin(table, (ColumnList){0}, (ColumnList){1, &column}, &scan));
    Column *described = &table->columns[column];
    bool has_other_word = described->type != COLUMN_TEXT;
    while (!has_other_word && scan_next(&scan))
        for (int i = 0; i < scan.count; i++)
            has_other_word |= scan.texts[i] && truth_of(span_trim(span_of(scan.texts[i]))) < 0;
    TRY(scan_status(&scan));
    if (!comm_any(job->comm, has_other_word))
        described->type = COLUMN_BOOLEAN, described->problem = described->remark = NULL;
    return STATUS_OK;
}
