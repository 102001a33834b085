// A shift that needed rich terms is corrected only in part, and a model of a sample cannot follow
// an outcome that is as rich. Where the residuals follow the shift's log odds, an ensemble is
// fitted to them on all the rows, in two halves that predict each other.
#pragma once

#include "estimate/arm_fit.h"

// Collective, for arms that have log odds. Adds to the fits.
Status add_rich_fit(const ArmFit *fit);
