// A network's loss on the held-out rows, once they are masked.
#pragma once

#include "train/plan.h"

typedef struct {
    Examples examples;
    double weight;        // of its labelled rows
    double constant_loss; // of the best prediction that ignores the features
} ScoredRows;

typedef struct {
    Subset fitted;
    double mean_fitted_weight; // an unlabelled row counts as 0
    // When no held-out row has a label, `all` is a sample of the fitted rows.
    bool is_held_out;
    ScoredRows all, sample;

    const TrainingData *data;
    Masker *masker;
    RandomKey key;
    int64_t chunk_rows;
    NetworkPass *pass;
    float *inputs;
} Validation;

// Collective, after holdout_take. The arena owns the buffers.
Status validation_create(Comm comm, Arena *arena, const TrainPlan *plan, const TrainingData *data,
                         Masker *masker, Validation *validation);

// Collective. Each network's mean task loss. Every call masks the rows with the same noise.
Status validation_losses(Validation *validation, const ScoredRows *rows, const Network *networks,
                         int count, double *losses);
