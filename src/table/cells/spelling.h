// Levels that are one value written in two ways: Zürich and ZURICH, 01067 and 1067, t and True.
// Every function is local.
#pragma once

#include "table/cells/levels.h"

// 1 for true, yes, t or 1, in any case and in some languages; 0 for their opposites; otherwise -1.
int truth_of(Span word);

// Finds a level by any spelling. Declare as `SCOPED(spellings_release) Spellings s = {0};`.
typedef struct {
    bool is_built, has_truths; // the levels say yes and no, so t and 1 are one
    LevelSet keys;             // the `value` of each is its level, or -1 if several share it
} Spellings;

// Check keys.is_out_of_memory afterwards.
void spellings_index(const LevelSet *levels, Spellings *spellings);

// A number that the spellings of one value share, from 0 to keys.count; -1 if no level has it.
int spellings_group(const Spellings *spellings, Span name);

// The position of the one level that `name` spells, or -1.
int spellings_find(const Spellings *spellings, Span name);

// Whether another spelling of it, in the same table, is surely the same value. Short codes such as
// a and A, 1 and 01, or AaBb and aabb, may differ.
bool spellings_are_safe(const Spellings *spellings, Span name);

void spellings_release(Spellings *spellings);
