// Putting in order what the ranks hold, without bringing it together. All are collective.
#pragma once

#include "comm/partition.h"

// A counting sort. From this rank's `counts` of each group, sets starts[0..groups] to where each
// group begins over all ranks, and replaces each count by the place of this rank's first member.
void place_groups(Comm comm, int groups, int64_t *counts, int64_t *starts);

// A value, and how often it occurs on each of two sides.
typedef struct {
    double value; // not NaN
    int64_t counts[2];
} Tie;

typedef struct {
    Tie *of;
    int64_t count;
} Ties;

// A sample sort. Afterwards each value stands once, with the counts of all ranks, and the values
// rise within a rank and from one rank to the next. The result is in place or in the arena.
Status sort_ties(Comm comm, Arena *arena, Ties *ties);
