// The different values of a column, and how often each occurs.
#pragma once

#include "table/table.h"
#include "text/span.h"
#include "text/text_pool.h"

typedef struct {
    Span name; // terminated
    uint64_t hash;
    int64_t count;
    double value; // of the name, for sorting; infinite for a word
} Level;

// Starts zeroed. Adding stops past TABLE_MAX_LEVELS.
typedef struct {
    int count, capacity;
    Level *levels;
    int *slots; // [2 × capacity] positions in `levels`, plus one
    bool is_full, is_out_of_memory;
    TextPool pool;
    Arena arena;
} LevelSet;

uint64_t span_hash(Span span);

// The level that a cell stands for: without padding, and 1 for 1.0, as pandas writes whole numbers
// in a column with holes.
Span level_name(const char *cell);

// Both return the level's position, or -1.
int levels_find(const LevelSet *set, Span name);
int levels_add(LevelSet *set, Span name, int64_t count);

// Numbers by value, then words.
void levels_sort(LevelSet *set);

// Collective. Gives every rank the union of each set, with counts added and sorted.
Status levels_pool(Comm comm, LevelSet *sets, int count);

// Refuses a set that is full.
Status levels_check_limit(const LevelSet *set, const char *path, const char *column);

void levels_release(LevelSet *set);
