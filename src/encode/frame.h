// The table that every method shares: typed columns, read once and never changed. Each cell is one
// float32, and NaN is missing. A number's cell is under its NumberScale. A category's is its code:
// its place among its column's `levels`, then `rare`, then `unseen`.
//
// A method that needs dense rows takes a view of it, which is expanded a tile at a time.
#pragma once

#include "encode/encoder.h"

// Squared distances must still fit in a float32.
#define LARGEST_FEATURE 1e16

typedef struct {
    const Encoder *encoder; // its sources are the columns
    RowMatrix cells;        // in memory or streamed, with the rows' own weights
    bool has_missing;
    const int64_t *unknown_cells; // of new rows: each column's unseen levels and fill values
} Frame;

// Local. A frame's rows and width, without its cells.
RowMatrix frame_shape(const Encoder *encoder, const Table *table);

// Collective. Finds the sources by name, ignoring other columns. The cells are in `arena`, and in
// the job's spool file if it has one.
Status frame_read(const Job *job, const Encoder *encoder, const Table *table, Arena *arena,
                  Frame *frame);

// The same, and in the one pass a frame under the other encoder of encoder_fit_both. Zeroed, there
// is none.
typedef struct {
    const Encoder *encoder;
    Arena *arena;
    Frame *frame;
} SecondFrame;

Status frame_read_both(const Job *job, const Encoder *encoder, const Table *table, Arena *arena,
                       Frame *frame, SecondFrame second);

// As frame_read, for a table that encoder_fit never saw. Warns about unknown cells and empty
// columns.
Status frame_read_new(const Job *job, const Encoder *encoder, const Table *table, Arena *arena,
                      Frame *frame);
