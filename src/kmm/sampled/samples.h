// Which training rows make up each sample. Any rank can list any sample.
#pragma once

#include "kmm/sampled/sampled.h"

// Bootstrap samples come first. Rows that none of them drew are dealt out to extra samples, which
// are filled up with further draws.
typedef struct {
    const KmmPlan *plan;
    int64_t count, extra_count;
    RowRange undrawn_range;
    int64_t *undrawn; // this rank's share of the list of those rows
} Samples;

// Collective.
Status samples_prepare(const Task *task, Arena *arena, Samples *samples);

int samples_size(const Samples *samples, int64_t sample);

// Collective. Lists the global rows of this rank's choice of consecutive samples, one after
// another.
Status samples_list(Comm comm, const Samples *samples, int64_t first, int64_t count, int64_t *rows);
