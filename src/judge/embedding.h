// A few hundred rows of each of some samples, as a model's last hidden layer sees them.
#pragma once

#include "model/model.h"

enum { EMBEDDED_ROWS = 400, MAX_EMBEDDED_DIMENSIONS = 128 };

// On every rank, one sample after another.
typedef struct {
    int dimensions, count;
    double *values; // [count][dimensions]
} Cloud;

// The first rows of a sample, which may be NULL, are the ones that are taken.
static inline int embedded_rows(const RowMatrix *sample) {
    return sample ? (int)min_i64(sample->rows.total, EMBEDDED_ROWS) : 0;
}

// Collective. Takes the model's first member, or with no model the inputs themselves.
Status embed_rows(Comm comm, const InputLayout *layout, const Model *model,
                  const RowMatrix *const *samples, int sample_count, Arena *arena, Cloud *cloud);

// Collective. The share of rows whose nearest neighbour is from their own sample. It is about a
// half when the model sees the two as alike.
Status measure_separation(Comm comm, const Model *model, const RowMatrix *train,
                          const RowMatrix *test, double *separation);
