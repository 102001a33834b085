// A table's rows parted by a key, and the moves of a part to the ranks that work on it and back.
// A part keeps the table's order, and is shared out over its team like a table of its own. All
// functions are collective over the ranks that hold the table, whichever part each of them wants.
#pragma once

#include "comm/rows.h"

typedef struct {
    Comm comm;
    RowRange table;  // this rank's rows
    int64_t *starts; // [parts + 1] where each part begins in the order
    RowSource order; // the table's rows, part by part
} RowSplit;

// A key of -1 puts its row in no part. The arena owns the arrays, of 8 bytes a row.
Status split_rows(Comm comm, RowRange rows, const int *keys, int parts, Arena *arena,
                  RowSplit *split);

// Local. What that needs at its peak, for each of a rank's rows.
enum { SPLIT_ROW_BYTES = 24 };

typedef struct {
    Comm comm, team;
    RowRange table, rows;  // this rank's rows of the table, and of the part
    const int64_t *listed; // [rows.count] their places in the table
} Part;

// A rank that wants no part gives the key -1, and gets one of no rows.
Status split_part(const RowSplit *split, int key, Comm team, Arena *arena, Part *part);

// From an array with an entry for each of this rank's rows of the table. NULL gives NULL.
Status part_take(const Part *part, size_t row_bytes, const void *of_table, Arena *arena,
                 void *of_part_pointer);

// Overwrites the part's entries in such an array.
Status part_put(const Part *part, size_t row_bytes, const void *of_part, void *of_table);

// Where a part's values go: over those of a matrix that is as large, or else to new room in the
// file or the arena.
typedef struct {
    SpoolFile *file;
    const RowMatrix *matrix;
} PartRoom;

// The values, the clusters, and the weights, scaled to a mean of 1 again. The clusters are not yet
// measured. `share` is the part's of the table's weight.
Status part_take_matrix(const Part *part, const RowMatrix *table, PartRoom room, Arena *arena,
                        RowMatrix *matrix, double *share);
