#include "base/arena.h"

#include "base/headroom.h"
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { ALIGNMENT = 64, LARGE_BLOCK_BYTES = 1 << 18 };

struct ArenaBlock {
    ArenaBlock *next;
};

// Large arrays are read at random places, and faulted in once: both are quicker with huge pages.
static void ask_for_huge_pages(char *start, size_t bytes) {
    const size_t page = 2 << 20, skipped = page - (uintptr_t)start % page;
    if (bytes >= skipped + page)
        madvise(start + skipped, (bytes - skipped) / page * page, MADV_HUGEPAGE);
}

void *arena_alloc(Arena *arena, int64_t count, size_t size) {
    // calloc leaves large blocks untouched until they are used, which aligned_alloc and memset
    // would not.
    const size_t overhead = sizeof(ArenaBlock) + ALIGNMENT;
    size_t bytes = 0;
    ArenaBlock *block = NULL;
    if (count >= 0 && !__builtin_mul_overflow(count, size, &bytes) && bytes < PTRDIFF_MAX / 2 &&
        (bytes < LARGE_BLOCK_BYTES || can_map(bytes + HEADROOM_BYTES)))
        block = calloc(1, bytes + overhead);
    if (!block) {
        if (arena->missing_bytes == 0)
            arena->missing_bytes = (double)(uint64_t)count * (double)size + (double)overhead;
        return NULL;
    }
    block->next = arena->blocks;
    arena->blocks = block;
    char *start = (char *)(block + 1);
    ask_for_huge_pages(start, bytes);
    return start + (ALIGNMENT - (uintptr_t)start % ALIGNMENT);
}

char *arena_printf(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = ARENA_ARRAY(arena, char, (int64_t)length + 1);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, (size_t)length + 1, format, arguments);
        va_end(arguments);
    }
    return text;
}

Status arena_status(const Arena *arena) {
    if (arena->missing_bytes == 0)
        return STATUS_OK;
    return FAIL("out of memory: a rank could not allocate %s; use more nodes or fewer columns",
                text_bytes(arena->missing_bytes).text);
}

Status arenas_status(const Arena *first, const Arena *second) {
    TRY(arena_status(first));
    return arena_status(second);
}

void arena_release(Arena *arena) {
    while (arena->blocks) {
        ArenaBlock *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
    arena->missing_bytes = 0;
}
