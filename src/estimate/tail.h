// How steeply the weighted residuals grow towards their largest terms. Where they are steep, a
// sample usually lacks the rows that matter most, and its own variance does not show that.
#pragma once

#include "estimate/arm_fit.h"

// Collective. Hill's index of the rows' weighted residuals, over the 3√n largest
// as in Pareto-smoothed importance sampling. It is the mean log of their ratios to the next one.
double tail_index(const ArmFit *fit);
