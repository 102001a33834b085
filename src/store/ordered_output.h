// An output of parts, in each of which a rank's bytes follow those of the rank before. Rank 0 knows
// where its bytes go. The others learn that at the end of the part, and until then spill theirs.
#pragma once

#include "store/output.h"

// Starts zeroed. output_commit on its file completes it.
typedef struct {
    Output file;
    bool has_spill;
    int spill;                   // its descriptor
    int64_t part_start, written; // by this rank, in this part
} OrderedOutput;

// Collective.
Status ordered_begin(Comm comm, const char *path, OrderedOutput *output);

// Local. A failure is reported at the end of the part.
void ordered_write(OrderedOutput *output, const void *data, int64_t bytes);

// Collective. Adds this rank's last bytes, which need no spilling. `start` may be NULL, and gets
// the place in the file of its first.
Status ordered_end_part(OrderedOutput *output, const void *last, int64_t last_bytes,
                        int64_t *start);

// Local. Also after a commit.
void ordered_discard(OrderedOutput *output);
