// Which part each place of a folder's table lies in. Functions are local.
#pragma once

#include "table/parts/listing.h"

// The same on every rank.
typedef struct PartIndex {
    int64_t count;
    const char **names;    // below the folder, in UTF-8
    int longest;           // of the names, in bytes
    const int64_t *starts; // each part's first place, and then the total
    // The parts in natural order, part-2 before part-10, as Dask and release 0.1 read them. NULL
    // if that puts the rows in the same order.
    const int64_t *natural;
    const char *skipped; // names the files that were no parts, or NULL
} PartIndex;

// Borrows `starts`; the rest is in the arena.
Status part_index_make(const Listing *listing, const int64_t *starts, const char *skipped,
                       Arena *arena, const PartIndex **index);

// The last of `count` stretches that starts at or before a place.
int64_t stretch_of_place(const int64_t *starts, int64_t count, int64_t place);

// The cells of the columns `part` and `row` in a result, as FillCell with an index for its context.
void fill_with_part(const void *index, int64_t place, void *cell);
void fill_with_row_in_part(const void *index, int64_t place, void *cell);
