#include "table/reader.h"

#include <stdlib.h>

static int64_t rows_before(const LeftOutRun *run) {
    return run->place + run->count - run->through;
}

static int64_t runs_before(const LeftOut *left_out, int64_t row) {
    int64_t low = 0;
    for (int64_t high = left_out->run_count; low < high;) {
        const int64_t middle = (low + high) / 2;
        if (rows_before(&left_out->runs[middle]) <= row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int64_t left_out_place(const LeftOut *left_out, int64_t row) {
    const int64_t runs = runs_before(left_out, row);
    return row + (runs > 0 ? left_out->runs[runs - 1].through : 0);
}

int64_t left_out_stretch(const LeftOut *left_out, int64_t row) {
    const int64_t next = runs_before(left_out, row);
    return next < left_out->run_count ? rows_before(&left_out->runs[next]) - row : INT64_MAX;
}

static int compare_with_run(const void *place, const void *element) {
    const LeftOutRun *run = element;
    const int64_t offset = *(const int64_t *)place - run->place;
    return offset < 0 ? -1 : offset >= run->count;
}

bool left_out_holds(const LeftOut *left_out, int64_t place) {
    return left_out->run_count > 0 && bsearch(&place, left_out->runs, left_out->run_count,
                                              sizeof *left_out->runs, compare_with_run);
}

static int64_t end_of_rows(const LeftOut *left_out, int64_t rows) {
    return rows > 0 ? left_out_place(left_out, rows - 1) + 1 : 0;
}

RowRange left_out_places(const LeftOut *left_out, Comm comm, RowRange rows) {
    const int64_t total = rows.total + left_out->count, first = end_of_rows(left_out, rows.first);
    const int64_t end =
        comm.rank + 1 == comm.size ? total : end_of_rows(left_out, rows.first + rows.count);
    return (RowRange){total, first, end - first};
}

RowRange table_places_to_scan(const Table *table, int rank) {
    const RowRange own = range_of_part(table->rows.total, rank, table->comm.size);
    const int64_t first = left_out_place(&table->left_out, own.first);
    const int64_t end = end_of_rows(
        &table->left_out, min_i64(round_up(own.first + own.count, SCAN_BLOCK_ROWS), own.total));
    return (RowRange){table_places(table), first, own.count > 0 ? end - first : 0};
}

void run_list_add_run(RunList *list, LeftOutRun run) {
    LeftOutRun *last = list->count > 0 && list->runs ? &list->runs[list->count - 1] : NULL;
    if (last && last->place + last->count == run.place && last->kind == run.kind) {
        last->count += run.count;
        return;
    }
    if (!list->runs || list->count == list->capacity) {
        LeftOutRun *runs = realloc(list->runs, (2 * list->count + 16) * sizeof *runs);
        list->is_out_of_memory |= !runs;
        if (!runs)
            return;
        list->runs = runs, list->capacity = 2 * list->count + 16;
    }
    list->runs[list->count++] = run;
}

void run_list_add(RunList *list, int64_t place, LeftOutKind kind) {
    run_list_add_run(list, (LeftOutRun){.place = place, .count = 1, .kind = kind});
}

void run_list_append(RunList *list, const LeftOut *left_out, int64_t first_place) {
    for (int64_t i = 0; i < left_out->run_count; i++) {
        LeftOutRun run = left_out->runs[i];
        run.place += first_place;
        run_list_add_run(list, run);
    }
}

void run_list_release(RunList *list) {
    free(list->runs);
    *list = (RunList){0};
}

static int compare_places(const void *a, const void *b) {
    const int64_t first = ((const LeftOutRun *)a)->place, second = ((const LeftOutRun *)b)->place;
    return (first > second) - (first < second);
}

// The runs may come in any order, and overlap.
static void merge_runs(LeftOutRun *runs, int64_t count, LeftOut *left_out) {
    qsort(runs, count, sizeof *runs, compare_places);
    *left_out = (LeftOut){0};
    int64_t kept = 0, through = 0, end = -1;
    for (int64_t i = 0; i < count; i++) {
        const LeftOutRun run = runs[i];
        if (run.place + run.count <= end)
            continue;
        if (run.place > end || run.kind != runs[kept - 1].kind) {
            end = max_i64(run.place, end);
            runs[kept++] = (LeftOutRun){.place = end, .kind = run.kind};
        }
        const int64_t added = run.place + run.count - end;
        left_out->by_kind[run.kind] += added;
        end += added, through += added;
        runs[kept - 1].count += added;
        runs[kept - 1].through = through;
    }
    left_out->runs = runs, left_out->run_count = kept, left_out->count = through;
}

Status table_leave_out(Table *table, const RunList *found, int64_t first_place) {
    const Comm comm = table->comm;
    const int64_t added = comm_sum_i64(comm, found->count + found->is_out_of_memory);
    if (added == 0)
        return STATUS_OK;
    LeftOut *left_out = &table->left_out;
    LeftOutRun *runs = ARENA_ARRAY(&table->arena, LeftOutRun, added + left_out->run_count);
    TRY(comm_agree(comm, found->is_out_of_memory ? FAIL("out of memory reading %s", table->path)
                                                 : arena_status(&table->arena)));
    LeftOutRun *own = runs + comm_sum_below(comm, found->count);
    for (int64_t i = 0; i < found->count; i++) {
        own[i] = found->runs[i];
        own[i].place += first_place;
    }
    comm_reduce_all(comm, runs, added * (int64_t)(sizeof *runs / sizeof(int64_t)), MPI_INT64_T,
                    MPI_SUM);
    for (int64_t i = 0; i < left_out->run_count; i++)
        runs[added + i] = left_out->runs[i];
    const int64_t places = table_places(table);
    merge_runs(runs, added + left_out->run_count, left_out);
    table->rows = range_of_rank(comm, places - left_out->count);
    return table->reader->share_rows ? table->reader->share_rows(table) : STATUS_OK;
}

Status table_line_up(Table *values, const Table *table) {
    SCOPED(run_list_release) RunList same = {0};
    if (table->comm.rank == 0 && table_places(values) == table_places(table))
        run_list_append(&same, &table->left_out, 0);
    return table_leave_out(values, &same, 0);
}
