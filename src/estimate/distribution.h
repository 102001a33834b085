// An outcome's distribution in the target, doubly robust as its mean is. The model's chance that a
// row is at or below a value is a logistic curve round its prediction. The functions are
// collective.
#pragma once

#include "estimate/arm_fit.h"

enum { FIT_BINS = 2048, MAX_LEVELS_AT_ONCE = 2 };

typedef struct {
    ArmFit fit;
    double width;                           // of the curve
    double low, step;                       // of the bins, on the response's scale
    double target[FIT_BINS], own[FIT_BINS]; // the shares of each whose predictions lie in a bin
    double known_gap; // under margins: the target's mean prediction, less the weighted one
} Distribution;

// From the predictions of the outcome itself, whose residuals have this deviation.
void distribution_make(const ArmFit *fit, double deviation, Distribution *distribution);

// For each of up to MAX_LEVELS_AT_ONCE levels, the least value at which the share reaches it.
void distribution_invert(const Distribution *distribution, int count, const double *levels,
                         double *values);

// Local. Replaces the predictions by the chances of being at or below a value. Returns the rate at
// which their mean falls as the predictions rise.
double distribution_predict(const Distribution *distribution, double value);
