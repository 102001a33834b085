// Shifts in how columns go together, which no column shows by itself.
#pragma once

#include "judge/compare/column.h"

enum { MAX_INTERACTIONS = 5, MAX_INTERACTING = 3 };

// The total variation between the tables' coarse cross-tabulations, once the training table's has
// been raked to the test table's margins. Three columns are each cut in two.
typedef struct {
    int count;
    const SourceColumn *columns[MAX_INTERACTING];
    Gaps distance;
} Interaction;

// The furthest beyond chance first: before weighting or after it, whichever is further.
typedef struct {
    int count, columns_compared;
    Interaction of[MAX_INTERACTIONS];
} Interactions;

typedef struct {
    const SourceColumn *source;
    double interest, evenness;
    uint8_t *bins, *halves;
} PairedColumn;

// The binned columns that are worth pairing.
typedef struct {
    PairSample sample;
    int count;
    PairedColumn columns[MAX_PAIRED_COLUMNS];
    uint8_t *spare;  // the bins of a column on offer, or the halves of two
    double *weights; // for each row, w and w²: its own, and for a training row then as fitted
} PairSearch;

// Collective.
Status pair_search_begin(Comm comm, const PairSample *wide, Arena *arena, PairSearch *search);

// Local. Where there are too many columns, it keeps those that vary and have shifted most.
void pair_search_offer(PairSearch *search, const SampledColumn *column, const CoarseBins *bins,
                       double distance);

Interactions pair_search_finish(PairSearch *search);
