// A sample of each of two tables, and its cells.
#pragma once

#include "encode/frame.h"
#include "stats/sample.h"

typedef struct {
    PrioritySample train, test;
} PairSample;

static inline int pair_rows(const PairSample *sample) {
    return sample->train.count + sample->test.count;
}

// Collective.
Status pair_narrow(Comm comm, const PairSample *wide, int rows, Arena *arena, PairSample *narrow);

// Where a row of the narrow pair is in the wide one. Both have their training rows first.
static inline int wide_place(const PairSample *wide, const PairSample *narrow, int row) {
    const int test_row = row - narrow->train.count;
    return test_row < 0 ? narrow->train.places[row]
                        : wide->train.count + narrow->test.places[test_row];
}

// A level that a model never saw is missing to it.
static inline float known_cell(const SourceColumn *source, float cell) {
    return source->type == COLUMN_TEXT && cell >= (float)known_levels(source) ? NAN : cell;
}

// Collective. Fills cells[count][pair_rows] on every rank with the known cells of these columns.
void pair_gather_cells(Comm comm, const Frame *const frames[2], const PairSample *sample,
                       const int *columns, int count, float *cells);
