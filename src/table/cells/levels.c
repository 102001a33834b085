#include "table/cells/levels.h"

#include "base/text.h"
#include "text/number_text.h"

#include <math.h>
#include <stdlib.h>

uint64_t span_hash(Span span) {
    uint64_t hash = (uint64_t)span.length, word = 0;
    int at = 0;
    for (; at + 8 <= span.length; at += 8) {
        memcpy(&word, span.text + at, sizeof word);
        hash = mix_bits(hash ^ word);
    }
    for (word = 0; at < span.length; at++)
        word = word << 8 | (unsigned char)span.text[at];
    return mix_bits(hash ^ word << 3);
}

Span level_name(const char *cell) {
    const Span name = span_trim(span_of(cell));
    Span whole = name;
    while (span_take_last(&whole, "0")) {
    }
    if (whole.length == name.length || !span_take_last(&whole, ".") || whole.length == 0)
        return name;
    for (int i = whole.text[0] == '-' && whole.length > 1; i < whole.length; i++)
        if (!is_digit(whole.text[i]))
            return name;
    return whole;
}

static int *slot_of(const LevelSet *set, Span name, uint64_t hash) {
    const uint64_t mask = 2 * (uint64_t)set->capacity - 1;
    for (uint64_t at = hash;; at++) {
        int *slot = &set->slots[at & mask];
        if (*slot == 0)
            return slot;
        const Level *level = &set->levels[*slot - 1];
        if (level->hash == hash && span_equals(level->name, name))
            return slot;
    }
}

int levels_find(const LevelSet *set, Span name) {
    return set->count == 0 ? -1 : *slot_of(set, name, span_hash(name)) - 1;
}

static void fill_slots(LevelSet *set) {
    memset(set->slots, 0, 2 * sizeof *set->slots * set->capacity);
    for (int i = 0; i < set->count; i++)
        *slot_of(set, set->levels[i].name, set->levels[i].hash) = i + 1;
}

static bool grow(LevelSet *set) {
    const int capacity = set->capacity ? 2 * set->capacity : 8;
    Level *levels = realloc(set->levels, sizeof *levels * capacity);
    set->levels = levels ? levels : set->levels;
    int *slots = levels ? realloc(set->slots, 2 * sizeof *slots * capacity) : NULL;
    if (!slots)
        return false;
    set->slots = slots;
    set->capacity = capacity;
    fill_slots(set);
    return true;
}

int levels_add(LevelSet *set, Span name, int64_t count) {
    if (set->is_full || set->is_out_of_memory)
        return -1;
    set->is_out_of_memory = set->count == set->capacity && !grow(set);
    if (set->is_out_of_memory)
        return -1;
    const uint64_t hash = span_hash(name);
    int *slot = slot_of(set, name, hash);
    if (*slot == 0) {
        char *copy = text_pool_take(&set->pool, &set->arena, name.length + 1);
        set->is_out_of_memory = !copy;
        if (!copy)
            return -1;
        name.text = memcpy(copy, name.text, name.length);
        set->levels[set->count] = (Level){.name = name, .hash = hash};
        *slot = ++set->count;
        set->is_full = set->count > TABLE_MAX_LEVELS;
    }
    set->levels[*slot - 1].count += count;
    return *slot - 1;
}

static int compare_levels(const void *first, const void *second) {
    const Level *a = first, *b = second;
    return a->value != b->value ? (a->value > b->value) - (a->value < b->value)
                                : strcmp(a->name.text, b->name.text);
}

void levels_sort(LevelSet *set) {
    if (set->count == 0 || set->is_full)
        return;
    for (Level *level = set->levels; level < set->levels + set->count; level++)
        if (!number_parse(level->name, &level->value))
            level->value = INFINITY;
    qsort(set->levels, set->count, sizeof *set->levels, compare_levels);
    fill_slots(set);
}

Status levels_check_limit(const LevelSet *set, const char *path, const char *column) {
    if (!set->is_full)
        return STATUS_OK;
    return REFUSE("%s, column '%s': it has more than the limit of %s different values, so it is an "
                  "id or free text, not categories; name it in --id or --drop",
                  path, column, text_count(TABLE_MAX_LEVELS).text);
}

void levels_release(LevelSet *set) {
    free(set->levels);
    free(set->slots);
    arena_release(&set->arena);
    *set = (LevelSet){0};
}
