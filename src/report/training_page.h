// The page of train and of mask.
#pragma once

#include "report/gallery.h"
#include "report/projection.h"
#include "report/residuals.h"
#include "run/training.h"

// What it draws beyond the result itself. Parts that do not apply stay zeroed.
typedef struct {
    const char *corrected; // "masked", "weighted" or NULL
    Distributions distributions;
    Projection inputs, embedding;
    Residuals residuals;
    Gallery gallery;
} TrainingViews;

// Collective. `out` is NULL except on rank 0.
Status page_of_training(FILE *out, Run *run, const Training *training);
