// Whether a counted row's outcome is the mean of its units, and not a value that each of them has.
// Then the row shows nothing of their spread, and its residual is a single draw.
#pragma once

#include "estimate/estimates.h"

// Collective.
Status outcome_holds_means(Comm comm, const Study *study, const Outcome *outcome, bool *holds);
