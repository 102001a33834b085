// Many short texts in few allocations.
#pragma once

#include "base/arena.h"
#include "base/numbers.h"

// Starts zeroed. Setting `used` to 0 gives up the texts, and keeps the largest block for more.
typedef struct {
    char *block;
    int64_t size, used;
} TextPool;

// NULL when the arena fails.
static inline char *text_pool_take(TextPool *pool, Arena *arena, int64_t bytes) {
    if (pool->size - pool->used < bytes) {
        pool->size = max_i64(2 * pool->size, bytes + 64);
        pool->block = ARENA_ARRAY(arena, char, pool->size);
        pool->used = 0;
    }
    pool->used += bytes;
    return pool->block ? pool->block + pool->used - bytes : NULL;
}
