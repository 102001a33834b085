// The page of train and of mask.
#pragma once

#include "report/gallery.h"
#include "report/projection.h"
#include "report/residuals.h"

// Parts that do not apply stay zeroed.
typedef struct {
    bool has_model, has_images;
    const char *corrected; // "masked", "weighted" or NULL
    const json_t *columns; // as column_shifts_add lists them
    Distributions distributions;
    Projection inputs, embedding;
    Residuals residuals;
    Gallery gallery;
} TrainingViews;

// Local. `summary` is the command's, with "settings", "warnings" and "command_line".
void page_of_training(FILE *out, const json_t *summary, const TrainingViews *views);
