#pragma once

#include "kmm/weight_model.h"
#include "model/model.h"

// Either kind of model file. Declare as `SCOPED(saved_model_release) SavedModel saved = {0};`.
typedef struct SavedModel {
    bool gives_weights; // it is from kmm, and `weighting` is held in place of `network`
    StoredWeightModel weighting;
    StoredModel network;
} SavedModel;

// Collective.
Status saved_model_load(Comm comm, const char *path, SavedModel *saved);
void saved_model_release(SavedModel *saved);
