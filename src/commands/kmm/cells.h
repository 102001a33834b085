// A table of counted cells, spread out into rows again. Rich terms and the check of the shift that
// is left hold out whole rows, so a cell as one row would tell them nothing of itself. Functions
// that return a Status are collective.
#pragma once

#include "comm/split.h"
#include "job/job.h"
#include "mmd/encoded_pair.h"

typedef struct {
    bool is_spread;  // either table
    Frame frames[2]; // a table that is not spread is as it was
    Part of_train;   // each piece's training row; zeroed unless that table is spread
} SpreadCells;

// Each row becomes a piece for each of its units, or in a vast table for each so many. That is done
// only to true cells, which the other table has too. Copies of other rows would be learned by
// heart.
Status cells_spread(const Job *job, const EncodedPair *pair, Arena *arena, SpreadCells *spread);

// From the weights of the training rows to those of their pieces, and back.
Status cells_spread_weights(const SpreadCells *spread, const RowMatrix *train,
                            const double *weights, Arena *arena, const double **of_pieces);
Status cells_join_weights(const SpreadCells *spread, const RowMatrix *train, double *of_pieces,
                          double *weights);

// Local. The most pieces that so many rows of so many units become; 0 if they stay whole.
int64_t cells_most_pieces(int64_t rows, int64_t counted_rows);
