// Small operations on a RowMatrix that several modules need.
#pragma once

#include "base/random.h"
#include "comm/partition.h"

// Local. Gives a matrix that has its rows and widths zeroed values and codes: in `file` if there is
// one, and otherwise in memory. Check arena_status afterwards.
void matrix_allocate(SpoolFile *file, Arena *arena, RowMatrix *matrix);

// Local. The memory that this takes.
double matrix_bytes(const RowMatrix *matrix, bool is_spooled);

// Local.
void subtract_centre(RowMatrix *matrix, const float *centre);

// Collective. Scales weights that are finite, not negative and not all 0 to a mean of 1, and
// returns RowMatrix.counted_rows for them.
int64_t weights_normalise(Comm comm, RowRange rows, double *weights);

// Collective. Widens min[width] and max[width] to hold each column's values. NaN is passed over.
void widen_to_columns(Comm comm, const RowMatrix *matrix, float *min, float *max);

// Collective. Every rank gets the same `count` rows, drawn without replacement from a table in
// which each row is repeated as its weight says. A count above represented_rows goes round again.
Status weighted_sample(Comm comm, const RowMatrix *matrix, RandomKey key, int count, float *rows);

// The same from both tables pooled.
Status pooled_sample(Comm comm, const RowMatrix *train, const RowMatrix *test, RandomKey key,
                     int count, float *rows);
