// What frame_read_new does beyond reading cells. Both functions are collective.
#pragma once

#include "encode/frame.h"
#include "text/unicode.h"

// A source column's cells that carry no value for the encoder.
typedef struct {
    int64_t missing, unseen;
    int64_t doubtful; // cells that may be codes, and are taken as numbers
    double first_doubtful;
    Excerpt first_unseen;
} Blanks;

// New rows may say yes and no where the training table had 1 and 0.
Status new_rows_read_flags(const Job *job, const Encoder *encoder, const Table *table);

// Warns of what this rank's `blanks`, one for each source, add up to, and sets unknown_cells.
Status new_rows_tell(const Job *job, const Table *table, const Blanks *blanks, Arena *arena,
                     Frame *frame);
