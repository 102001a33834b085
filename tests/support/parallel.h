// For suites that run on every rank.
#pragma once

#include "comm/partition.h"
#include "support/suite.h"

Comm world(void);

// A path in a folder that all ranks share and that is removed at the end. The text lasts for the
// next few calls.
const char *scratch_path(const char *name);

// Local; check arena_status afterwards.
static inline RowMatrix row_matrix_alloc(Arena *arena, Comm comm, int64_t total, int width) {
    const RowRange rows = range_of_rank(comm, total);
    return (RowMatrix){
        .rows = rows, .width = width, .values = ARENA_ARRAY(arena, float, (rows.count * width))};
}
