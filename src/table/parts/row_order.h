// Brings a file with a row for each row of a folder into the folder's order. The file has not been
// lined up with the folder. Functions are collective unless they say otherwise.
#pragma once

#include "table/table.h"

// The columns `part` and `row` of a result, or -1 for both.
typedef struct {
    int part, row;
} PartKeys;

// Local. An id of either name keeps it, and ours then ends in .1.
PartKeys part_keys_find(const Table *file);

// Local. For a file of `what`, such as "labels", that is taken in order. Unless --part-order is
// given, refuses it if its rows would meet other rows of the table under natural order: release 0.1
// wrote bare CSV in that order, and pandas writes the very same text in byte order.
Status require_plain_order(const Table *file, const char *what, const Table *table);

// These give the folder's row for each of this rank's rows of the file, or -1 for one that the
// folder leaves out. The first refuses a key that the folder lacks, and gives NULL if every row is
// already in its place. The second is for a file that has the parts in a known order.
Status rows_by_keys(const Table *file, PartKeys keys, const Table *folder, Arena *arena,
                    int64_t **rows);
Status rows_by_order(const Table *file, PartOrder order, const Table *folder, Arena *arena,
                     int64_t **rows);

// Sends a value of `words` × 4 bytes from each row of the file to that row of the folder. Refuses
// unless each gets exactly one.
Status rows_put_in_order(const Table *file, const int64_t *rows, const void *values, int words,
                         const Table *folder, Arena *arena, void **ordered);
