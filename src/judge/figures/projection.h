// A few hundred rows of each series, seen along their two principal components.
#pragma once

#include "judge/embedding.h"
#include "judge/series.h"

typedef struct {
    int counts[SERIES_COUNT];
    double points[SERIES_COUNT][EMBEDDED_ROWS][2];
    double explained[2]; // shares of the variance
} Projection;

// Collective; only rank 0 gets the result. Takes the first rows of each sample, which may be NULL.
// With a model, it projects the last hidden layer of its first member, and otherwise the inputs.
Status projection_make(Comm comm, const InputLayout *layout, const Model *model,
                       const RowMatrix *const samples[SERIES_COUNT], Projection *projection);
