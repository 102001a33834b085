// Everything that training reads. It has no place for test labels.
#pragma once

#include "model/layout.h"
#include "model/target.h"
#include "train/feed.h"

typedef struct {
    InputLayout layout;
    Examples train, test;
    Target target;                        // zeroed when only a masker is trained
    double *train_missing, *test_missing; // [layout.column_count] rates
    float *bounds;                        // see bounds_fit
} TrainingData;

// Collective. Borrows the matrices, and clips the test rows to the bounds. The caller then adds any
// targets and weights.
Status training_data_create(const Job *job, Arena *arena, InputLayout layout, RowMatrix train,
                            RowMatrix test, TrainingData *data);

// Collective. Takes this rank's share of non-negative weights of any scale, not all zero.
Status training_data_weigh(Comm comm, Arena *arena, const double *weights, TrainingData *data);

// Collective.
int64_t training_data_unlabelled(Comm comm, const TrainingData *data);
