// Copies of the rows that a rank scans but does not hold.
#pragma once

#include "table/arrow/cells.h"

// In row order, without empty batches.
typedef struct {
    int64_t count;
    ArrowBatch *batches;
    const ArrowType *types; // of the rows that are held; a batch of null rows has others
} BatchList;

// Collective. `held` has the rows `holds`. Gives batches, in the table's arena, that cover this
// rank's rows of the table and the block after them: its own, and one from each other rank.
Status arrow_exchange(Table *table, BatchList held, RowRange holds, BatchList *wanted);
