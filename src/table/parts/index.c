#include "table/parts/index.h"

#include "base/numbers.h"
#include "store/json.h"

#include <stdio.h>
#include <stdlib.h>

static int compare_naturally(const void *a, const void *b, void *files) {
    return listing_compare_naturally((const PartFile *)files + *(const int64_t *)a,
                                     (const PartFile *)files + *(const int64_t *)b);
}

static bool moves_rows(const PartIndex *index, const int64_t *order) {
    int64_t last = -1;
    for (const int64_t *part = order; part < order + index->count; part++) {
        if (index->starts[*part] == index->starts[*part + 1])
            continue;
        if (*part < last)
            return true;
        last = *part;
    }
    return false;
}

// All in one allocation, since there may be many.
static Status copy_names(const Listing *listing, Arena *arena, PartIndex *index) {
    int64_t bytes = 0;
    for (int64_t p = 0; p < listing->count; p++)
        bytes += (int64_t)strlen(listing->files[p].name) + 1;
    char *next = ARENA_ARRAY(arena, char, bytes);
    index->names = ARENA_ARRAY(arena, const char *, listing->count);
    TRY(arena_status(arena));
    for (int64_t p = 0; p < listing->count; p++) {
        SCOPED_JSON *name = json_text(listing->files[p].name);
        if (!name)
            return FAIL("out of memory listing %s", listing->folder);
        const int length = (int)strlen(listing->files[p].name);
        snprintf(next, length + 1, "%s", json_string_value(name));
        index->names[p] = next;
        index->longest = (int)max_i64(index->longest, length);
        next += length + 1;
    }
    return STATUS_OK;
}

Status part_index_make(const Listing *listing, const int64_t *starts, const char *skipped,
                       Arena *arena, const PartIndex **index) {
    PartIndex *made = ARENA_ARRAY(arena, PartIndex, 1);
    int64_t *order = ARENA_ARRAY(arena, int64_t, listing->count);
    const char *own_skipped = skipped ? arena_printf(arena, "%s", skipped) : NULL;
    TRY(arena_status(arena));
    *made = (PartIndex){.count = listing->count, .starts = starts, .skipped = own_skipped};
    for (int64_t p = 0; p < listing->count; p++)
        order[p] = p;
    qsort_r(order, listing->count, sizeof *order, compare_naturally, listing->files);
    made->natural = moves_rows(made, order) ? order : NULL;
    *index = made;
    return copy_names(listing, arena, made);
}

int64_t stretch_of_place(const int64_t *starts, int64_t count, int64_t place) {
    int64_t low = 0;
    for (int64_t high = count - 1; low < high;) {
        const int64_t middle = (low + high) / 2;
        if (starts[middle + 1] <= place)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void fill_with_part(const void *index, int64_t place, void *cell) {
    const PartIndex *parts = index;
    *(const char **)cell = parts->names[stretch_of_place(parts->starts, parts->count, place)];
}

void fill_with_row_in_part(const void *index, int64_t place, void *cell) {
    const PartIndex *parts = index;
    *(int64_t *)cell = place - parts->starts[stretch_of_place(parts->starts, parts->count, place)];
}
