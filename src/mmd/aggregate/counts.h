// The training rows in each cell of a term's table, under many permutations at once. Counts are
// whole numbers, so they are the same on any number of ranks.
#pragma once

#include "mmd/aggregate/bins.h"
#include "mmd/relabel.h"

// One column, by its bins; two, by their groups; or three, by the parity of their high cells.
typedef struct {
    int order, columns[3];
    int cell_count;
} TestedColumns;

// A lane is one labelling of the rows. A round's permutations come first, then the tables as they
// are, then a lane in which every row is a training row.
enum { MAX_LANES = 512, ROUND_PERMUTATIONS = MAX_LANES - LABELS_IN_BYTE, MAX_BATCH_CELLS = 1024 };

static inline int observed_lane(const Relabelling *round) {
    return LABELS_IN_BYTE * relabel_bytes(round);
}

static inline int lane_count(const Relabelling *round) {
    return (int)round_up(observed_lane(round) + 2, 64);
}

typedef struct {
    const BinnedTables *tables;
    Relabelling round;
    Spool *bits;      // of this rank's rows
    uint8_t *labels;  // [a tile of rows][lanes]
    uint8_t *recent;  // [cells][lanes], not yet in `counts`
    double *counts;   // [cells][lanes]
    double *of_train; // likewise, among the real training rows, where clusters are flipped
} CellCounter;

// Local. For rounds no larger than this one. Check arena_status afterwards.
CellCounter cell_counter_alloc(SpoolFile *file, Arena *arena, const BinnedTables *tables,
                               const Relabelling *largest);
void cell_counter_start_round(CellCounter *counter, Relabelling round);

// Collective. Fills counter->counts with the terms' cells, one term after another. Under a deal,
// they are the counts that would leave the same gap between tables of the real sizes.
void count_cells(Comm comm, const CellCounter *counter, const TestedColumns *terms, int term_count);
