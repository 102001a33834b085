// Gathers a panel of rows on every rank while the ranks still work on the last one, so that none
// waits for the network, or for a rank that is less than a panel behind.
#pragma once

#include "comm/rows.h"

typedef struct PanelGather PanelGather;

// Local. `row_bytes` are those of all arrays together. Check arena_status afterwards.
PanelGather *panel_gather_create(Comm comm, int max_rows, size_t row_bytes, Arena *arena);

// Collective, with the same list on every rank. Each must be ended before the next begins.
void panel_gather_begin(PanelGather *gather, const RowFetch *arrays, int array_count,
                        const int64_t *rows, int count);

// Local. MPI moves large messages only while it is called, so this belongs in the work's loop.
void panel_gather_advance(PanelGather *gather);

// Waits for the rows. Only this writes to the arrays' `out`.
void panel_gather_end(PanelGather *gather, const RowFetch *arrays, int array_count);

// The ranks meet at each step of a job, so a step takes several panels: about two seconds of a
// rank's work, but no more than a quarter of the pass.
static inline int64_t panels_in_step(double panel_count, double pairs_a_panel, int width) {
    return (int64_t)fmax(1, fmin(panel_count / 4, 1e11 / (pairs_a_panel * (width + 16))));
}
