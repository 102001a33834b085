// Bytes that wait to learn their place in an output. All ranks share one file beside it, because a
// file for each would swamp a parallel file system's metadata server. They own its blocks in turn.
#pragma once

#include "store/output.h"

// Start with {.output = output}, and end with spill_discard. Failures go to the output.
typedef struct {
    Output *output;
    bool is_open;
    int descriptor;
    int64_t bytes;
} Spill;

// Local, and for ranks above 0: rank 0's bytes come first, so it knows their place.
void spill_add(Spill *spill, const void *data, int64_t bytes);

// Local. Writes all that was added to the output from `offset`, through the caller's buffer.
void spill_drain(Spill *spill, int64_t offset, void *buffer, int64_t buffer_bytes);

// Local. Rank 0 removes the file.
void spill_discard(Spill *spill);
