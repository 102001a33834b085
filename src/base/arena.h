// Allocations that are freed together. A failure is remembered, so a group of allocations needs
// one check, which is also the one point where ranks must agree:
//
//     SCOPED_ARENA(scratch);
//     double *sums = ARENA_ARRAY(&scratch, double, n);
//     float *tile = ARENA_ARRAY(&scratch, float, n * d);
//     TRY(comm_agree(comm, arena_status(&scratch)));
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

typedef struct ArenaBlock ArenaBlock;

// Starts zeroed.
typedef struct {
    ArenaBlock *blocks;
    double missing_bytes; // the size of the first allocation that failed
} Arena;

// Zeroed and aligned to 64 bytes. NULL only on failure: a count of 0 gives a valid pointer.
void *arena_alloc(Arena *arena, int64_t count, size_t size);
#define ARENA_ARRAY(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))

char *arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2);

Status arena_status(const Arena *arena);
Status arenas_status(const Arena *first, const Arena *second);

// Frees every allocation and leaves the arena ready for use.
void arena_release(Arena *arena);

#define SCOPED_ARENA(name) SCOPED(arena_release) Arena name = {0}
