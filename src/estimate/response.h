// What a model is fitted to and a mean is taken of: an outcome, or an event that follows from it.
#pragma once

#include "estimate/estimates.h"

typedef enum { RESPONSE_VALUE, RESPONSE_IS_PRESENT, RESPONSE_AT_MOST } ResponseKind;

typedef struct {
    const Outcome *outcome;
    ResponseKind kind;
    double thresholds[MAX_ARMS]; // for RESPONSE_AT_MOST
    // Set by response_measure. The response is (value − centre) / scale, and each arm's
    // predictions are held within its reach.
    double centre, scale;
    float reach[MAX_ARMS][2];
    bool has_missing[MAX_ARMS];
} Response;

// Of a row of an arm's outcome cells. NaN is missing.
static inline double response_of(const Response *response, int arm, const double *cells) {
    const double value = outcome_value(response->outcome, cells);
    return response->kind == RESPONSE_VALUE        ? (value - response->centre) / response->scale
           : response->kind == RESPONSE_IS_PRESENT ? !isnan(value)
           : isnan(value)                          ? (double)NAN
                                                   : value <= response->thresholds[arm];
}

static inline const double *outcome_cells(const Study *study, int arm, int64_t row) {
    return study->arms[arm].cells + row * study->outcomes->column_count;
}

// The predictors' cells. Margins have only their features.
static inline const RowMatrix *arm_frame(const Arm *arm) {
    return arm->frame ? arm->frame : arm->rows;
}

// Under which the arm stands for the target.
static inline double arm_weight(const Arm *arm, int64_t row) {
    return arm->weights ? arm->weights[row] : row_weight(arm->rows, row);
}

// Collective. Completes a response that has its first three fields.
void response_measure(Comm comm, const Study *study, Response *response);
