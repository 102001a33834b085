// Small operations on a RowMatrix that several modules need.
#pragma once

#include "base/random.h"
#include "comm/partition.h"

// Local.
void subtract_centre(RowMatrix *matrix, const float *centre);

// Collective. (Σw)² / Σw²: the number of equal rows whose mean would be as precise.
double effective_rows(Comm comm, const RowMatrix *matrix);

// Collective. Widens min[width] and max[width] to hold each column's values. NaN is passed over.
void widen_to_columns(Comm comm, const RowMatrix *matrix, float *min, float *max);

// Collective. Every rank gets `count` different rows, drawn from both tables pooled.
Status pooled_sample(Comm comm, const RowMatrix *train, const RowMatrix *test, RandomKey key,
                     int count, float *rows);
