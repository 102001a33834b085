// Small operations on a RowMatrix that several modules need.
#pragma once

#include "comm/partition.h"

// Local. Gives a matrix that has its rows and width zeroed values: in `file` if there is
// one, and otherwise in memory. Check arena_status afterwards.
void matrix_allocate(SpoolFile *file, Arena *arena, RowMatrix *matrix);

// Local. The memory that this takes.
double matrix_bytes(const RowMatrix *matrix, bool is_spooled);

// Local. A read-only matrix with the source's rows, weights and clusters, whose values `map` makes
// as they are asked for. It borrows the context. Check arena_status afterwards.
RowMatrix matrix_view(const RowMatrix *source, int width, RowMap *map, const void *context,
                      Arena *arena);

// Collective. Scales weights that are finite, not negative and not all 0 to a mean of 1, and
// returns the sum that they had.
double weights_normalise(Comm comm, RowRange rows, double *weights);

// Collective. Widens min[width] and max[width] to hold each column's values. NaN is passed over.
void widen_to_columns(Comm comm, const RowMatrix *matrix, float *min, float *max);
