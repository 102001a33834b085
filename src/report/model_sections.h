// The sections that only train and mask have. Each draws nothing when it has nothing to show.
#pragma once

#include "judge/figures/gallery.h"
#include "judge/figures/projection.h"
#include "judge/figures/residuals.h"
#include "train/trainer.h"

#include <stdio.h>

// What they draw beyond the result itself. Parts that do not apply stay zeroed.
typedef struct {
    const char *corrected; // "masked", "weighted" or NULL
    Distributions distributions;
    Projection inputs, embedding;
    Residuals residuals;
    Gallery gallery;
} TrainingViews;

void section_losses(FILE *out, const TrainOutcome *outcome);
void section_projections(FILE *out, const TrainingViews *views);
void section_residuals(FILE *out, const Residuals *residuals, const Target *target);
void section_gallery(FILE *out, const Gallery *gallery);
