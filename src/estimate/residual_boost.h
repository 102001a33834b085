// A model of a sample cannot follow an outcome of very many parts. An ensemble is then fitted to
// its residuals on all the rows, in two halves that predict each other.
#pragma once

#include "estimate/arm_fit.h"

// It is worth its time if the shift moves the mean residual by so many standard errors.
static const double BOOSTED_EFFECT = 3;

// Collective. Adds to the fits, if a trial shows a gain. `unit` is the residuals' deviation.
Status boost_residuals(const ArmFit *fit, double unit);
