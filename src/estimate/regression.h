// Weighted ridge regression of several responses on the same regressors. Each response gets the
// ridge with the least leave-one-out error.
#pragma once

#include "base/arena.h"

typedef struct {
    int rows, regressor_count, response_count;
    double *regressors;      // [rows][regressor_count]; they are overwritten
    const double *responses; // [rows][response_count]
    const double *weights;   // [rows], all positive
} RegressionSample;

// Local. Fills coefficients[regressor_count + 1][response_count], whose last row is the constant,
// and leverages[rows][response_count].
Status regression_fit(const RegressionSample *sample, double *coefficients, double *leverages);
