// Uniform samples of a table's rows, which are the same on any number of ranks.
#pragma once

#include "comm/rows.h"

// Collective. Every rank gets the same `count` different rows, chosen at random by the key.
Status uniform_sample(Comm comm, RowSource source, RandomKey key, int count, void *out);

// Collective. Every rank gets the same `count` rows, drawn without replacement from a table in
// which each row is repeated as its weight says. A count above represented_rows goes round again.
Status weighted_sample(Comm comm, const RowMatrix *matrix, RandomKey key, int count, float *rows);

// The same from both tables pooled.
Status pooled_sample(Comm comm, const RowMatrix *train, const RowMatrix *test, RandomKey key,
                     int count, float *rows);
