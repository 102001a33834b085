// A few of a column's values that stand for all of them: an even sample, and those at each end.
// A sketch is the same on any number of ranks.
#pragma once

#include "base/arena.h"
#include "comm/partition.h"

enum { SKETCH_MAX_SAMPLE_ROWS = 1024, EXTREME_COUNT = 16 };

// The cells at each end of a column, falling, and then −∞ if it has fewer.
typedef struct {
    double highest[EXTREME_COUNT], minus_lowest[EXTREME_COUNT];
} Extremes;

// Of `width` columns.
typedef struct {
    int64_t rows;
    int width, sample_rows;
    double *sample;     // [width][sample_rows], in the table's order; NaN is missing
    Extremes *extremes; // [width]
} Sketch;

// Local; check arena_status afterwards.
Sketch sketch_create(int64_t rows, int width, Arena *arena);

// Local. Each rank gives both calls its rows, as cells[count][width] that start at the global row
// `first`. The second can be skipped for cells that are within_bars.
void sketch_sample(Sketch *sketch, const double *cells, int64_t first, int64_t count);
void sketch_extremes(Sketch *sketch, int column, const double *cells, int64_t count);

static inline bool within_bars(const Extremes *extremes, double low, double high) {
    return high <= extremes->highest[EXTREME_COUNT - 1] &&
           -low <= extremes->minus_lowest[EXTREME_COUNT - 1];
}

// Collective.
void sketch_pool(Comm comm, Sketch *sketch);

// One column of it. Zeroed, it has no rows.
static inline Sketch sketch_column(const Sketch *sketch, int column) {
    return (Sketch){sketch->rows, 1, sketch->sample_rows,
                    sketch->sample + (int64_t)column * sketch->sample_rows,
                    sketch->extremes + column};
}

// Local. Copies one column's sampled cells that are not missing, and returns their count.
int sketch_present(Sketch column, double *values);

// The different values that one or two sketches of a column hold, rising.
enum { MAX_TALLIED = 2 * (SKETCH_MAX_SAMPLE_ROWS + 2 * EXTREME_COUNT) + 32 };

typedef struct {
    double value;
    double cells[2]; // in each table: exact at the ends of the column, and estimated between them
} Tallied;

typedef struct {
    int count;
    Tallied of[MAX_TALLIED];
} Tally;

// Local. Adds to what the tally holds, which is at most 32 values in any order.
void tally_sketches(const Sketch columns[2], Tally *tally);

static inline double tallied_cells(Tallied tallied) {
    return tallied.cells[0] + tallied.cells[1];
}
