// A shift that needed rich terms is corrected only in part. Where the residuals follow its log
// odds, they are boosted, and then regressed on those.
#pragma once

#include "estimate/arm_fit.h"

// Collective, for arms that have log odds. Adds to the fits.
Status add_rich_fit(const ArmFit *fit);
