// Studies the reference once, and then has teams of ranks hold each window of the test table
// against it.
#pragma once

#include "monitor/alarm.h"
#include "monitor/bands.h"

// A table's windows, in order. None is empty.
typedef struct {
    int count;
    const char **names;
    int64_t *rows;
    int *of_row; // this rank's; -1 is in none
} Windows;

typedef struct {
    const Frame *frames;     // of the reference and of the test table
    const Windows *windows;  // likewise
    const Scoring *scoring;  // or NULL
    const double *values[2]; // as in ScoredTable
    uint64_t seed;
} WatchPlan;

// It holds no pointers, so that it can be sent and saved.
typedef struct {
    WindowShift shift;
    WindowMetrics metrics; // zeroed without scores
    ColumnMark marks[];    // [source_count]
} WindowFinding;

typedef struct {
    int reference_windows; // that were large enough to count
    bool is_ranked;
    double reference_metrics[WATCHED_MEAN]; // in the user's units
    int64_t finding_bytes;
    char *findings; // for each test window
} Watch;

static inline const WindowFinding *watch_finding(const Watch *watch, int window) {
    return (const WindowFinding *)(watch->findings + window * watch->finding_bytes);
}

// Collective, with the same bits on any ranks. The job saves the windows that are done, and studies
// the reference again when it resumes. The arena owns the findings.
Status watch_run(Job *job, const WatchPlan *plan, Arena *arena, Watch *watch);

// Local. What that needs on one of so many ranks, of which the plan has no frames or values yet.
typedef struct {
    double rows, work, spooled;
} WatchBytes;

WatchBytes watch_bytes(const WatchPlan *plan, const int64_t table_rows[2], int width, int ranks);
