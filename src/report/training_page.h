// The page of train and of mask.
#pragma once

#include "report/gallery.h"
#include "report/projection.h"
#include "report/residuals.h"
#include "run/run.h"

// Parts that do not apply stay zeroed.
typedef struct {
    bool has_model, has_images;
    const char *corrected; // "masked", "weighted" or NULL
    const ColumnShifts *columns;
    Distributions distributions;
    Projection inputs, embedding;
    Residuals residuals;
    Gallery gallery;
} TrainingViews;

void page_of_training(FILE *out, const Run *run, const TrainingViews *views);
