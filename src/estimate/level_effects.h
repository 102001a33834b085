// A category may have more levels than a model has room for, or than its sample shows. So each
// level's mean residual over all the rows is predicted as a random effect, from the other folds.
#pragma once

#include "estimate/arm_fit.h"

// Collective. Adds the effects to the fits.
Status add_level_effects(const ArmFit *fit);
