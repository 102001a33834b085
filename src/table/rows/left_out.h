// The rows of a file that are not data. A table does not count them and no scan meets them, yet
// each keeps its place in a result for each row. So a *row* counts the kept rows alone, and a
// *place* counts all that pandas would read. Every function is local.
#pragma once

#include "comm/partition.h"

typedef enum { ROW_EMPTY, ROW_HEADER, ROW_TOTAL, ROW_NOTE, ROW_KINDS } LeftOutKind;

typedef struct {
    int64_t place, count;
    int64_t through; // the rows of this run and of all before it
    int64_t kind;    // a LeftOutKind
} LeftOutRun;

// The same on every rank. Zeroed, it leaves nothing out.
typedef struct {
    int64_t count, by_kind[ROW_KINDS];
    int64_t run_count;
    const LeftOutRun *runs; // rising, and apart unless their kinds differ
} LeftOut;

int64_t left_out_place(const LeftOut *left_out, int64_t row);

// The kept rows from this one to the next that is left out, or INT64_MAX.
int64_t left_out_stretch(const LeftOut *left_out, int64_t row);

bool left_out_holds(const LeftOut *left_out, int64_t place);

// The places that go with a rank's rows in a result: theirs, those left out before each of them,
// and on the last rank those at the end.
RowRange left_out_places(const LeftOut *left_out, Comm comm, RowRange rows);

// What one rank has found. Declare as `SCOPED(run_list_release) RunList found = {0};`.
typedef struct {
    int64_t count, capacity;
    LeftOutRun *runs;
    bool is_out_of_memory;
} RunList;

void run_list_add(RunList *list, int64_t place, LeftOutKind kind);
void run_list_add_run(RunList *list, LeftOutRun run);

// Adds all of another table's, whose places count from `first_place`.
void run_list_append(RunList *list, const LeftOut *left_out, int64_t first_place);

void run_list_release(RunList *list);
