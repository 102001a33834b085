// How a model's predictions for some rows are distributed, in a fixed size.
#pragma once

#include "model/model.h"
#include "train/feed.h"

enum { PREDICTION_BINS = 161 };

typedef struct {
    double rows;                  // their effective number, under the weights
    double *means;                // [target_prediction_width], in the target's own units
    double encoded_mean;          // regression: in deviations of the target as it was modelled
    double bins[PREDICTION_BINS]; // regression: the share of rows at each step on that scale
} PredictionHistogram;

// Collective. The arena owns the means.
Status histogram_of_predictions(const Job *job, const Model *model, const Examples *rows,
                                Arena *arena, PredictionHistogram *histogram);

// For regression the earth mover's distance, in deviations of the target. For classes, the mean
// probability that must change class.
double histogram_distance(const Target *target, const PredictionHistogram *a,
                          const PredictionHistogram *b);
