// predict from start to finish: a model file applied to a table. Functions are collective.
#pragma once

#include "judge/diagnostics.h"
#include "kmm/weight_model.h"
#include "model/metrics.h"
#include "model/model.h"
#include "run/run.h"

typedef struct {
    InputArguments inputs;
    const char *model;
    const char *out; // without it, the purpose is the metrics, and labels are needed
} PredictArguments;

// Declare as `SCOPED(prediction_release) Prediction prediction = {0};`.
typedef struct {
    bool gives_weights; // the model is from kmm, and is held in place of `network`
    StoredWeightModel weighting;
    StoredModel network;
    NewData data;
    double *values; // for each of this rank's rows, a weight or target_prediction_width numbers
    WeightSummary weights;
    Metrics metrics; // of no rows, if there are no labels
    const char *out;
} Prediction;

void prediction_release(Prediction *prediction);

Status run_predict(Run *run, const PredictArguments *arguments, Prediction *prediction);
Status predict_write(Run *run, const PredictArguments *arguments, const Prediction *prediction);
