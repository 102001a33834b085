// The sections that only train and mask have. Each draws nothing when it has nothing to show.
#pragma once

#include "report/training_page.h"

void section_losses(FILE *out, const TrainOutcome *outcome);
void section_projections(FILE *out, const TrainingViews *views);
void section_residuals(FILE *out, const Residuals *residuals, const Target *target);
void section_gallery(FILE *out, const Gallery *gallery);
