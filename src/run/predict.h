// predict from start to finish: a model file applied to a table. Functions are collective.
#pragma once

#include "judge/diagnostics.h"
#include "kmm/weight_model.h"
#include "model/metrics.h"
#include "model/model.h"
#include "run/run.h"

// Either kind of model file. Declare as `SCOPED(saved_model_release) SavedModel saved = {0};`.
typedef struct SavedModel {
    bool gives_weights; // it is from kmm, and `weighting` is held in place of `network`
    StoredWeightModel weighting;
    StoredModel network;
} SavedModel;

Status saved_model_load(Comm comm, const char *path, SavedModel *saved);
void saved_model_release(SavedModel *saved);

typedef struct {
    InputArguments inputs;
    const char *model;
    const SavedModel *loaded; // borrowed, in place of that path; or NULL
    const char *out;
    bool returns_values; // without this or `out`, the purpose is the metrics, and labels are needed
} PredictArguments;

// Declare as `SCOPED(prediction_release) Prediction prediction = {0};`.
typedef struct {
    const SavedModel *saved;
    SavedModel own;
    NewData data;
    double *values; // for each of this rank's rows, a weight or target_prediction_width numbers
    WeightSummary weights;
    Metrics metrics; // of no rows, if there are no labels
    const char *out;
} Prediction;

void prediction_release(Prediction *prediction);

Status run_predict(Run *run, const PredictArguments *arguments, Prediction *prediction);
Status predict_write(Run *run, const PredictArguments *arguments, const Prediction *prediction);
