// What a model is fitted to and a mean is taken of: an outcome, or an event that follows from it.
#pragma once

#include "estimate/estimates.h"

typedef enum { RESPONSE_VALUE, RESPONSE_IS_PRESENT, RESPONSE_AT_MOST } ResponseKind;

typedef struct {
    const Outcome *outcome;
    ResponseKind kind;
    double threshold; // for RESPONSE_AT_MOST
    // Set by response_measure. The response is (value − centre) / scale, and each arm's
    // predictions are held within its reach.
    double centre, scale;
    float reach[MAX_ARMS][2];
    double range[MAX_ARMS][2]; // the same, in the outcome's own unit
    float bounds[MAX_ARMS][2]; // the ends of the reach that no value could pass; else infinite
    bool has_missing[MAX_ARMS];
} Response;

// Of a row's outcome cells. NaN is missing.
static inline double response_of(const Response *response, const double *cells) {
    const double value = outcome_value(response->outcome, cells);
    return response->kind == RESPONSE_VALUE        ? (value - response->centre) / response->scale
           : response->kind == RESPONSE_IS_PRESENT ? !isnan(value)
           : isnan(value)                          ? (double)NAN
                                                   : value <= response->threshold;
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

// Collective. Completes a response that has its first two fields.
void response_measure(Comm comm, const Study *study, Response *response);
