// One arm's predictions of a response while they are made and refined, and the weights of the two
// means that are taken of them.
#pragma once

#include "estimate/sample.h"

// What the refinements leave uncertain.
typedef struct {
    double variance;
    bool is_tried, is_boosted;
    double missed_shift; // how far the weights moved the mean residual, before boosting
    double instability;  // as in CrossFit, of the boosted ensemble
} Doubts;

typedef struct {
    Job *job;
    const OutcomeSample *sample;
    const Study *study;
    const Response *response;
    int arm;
    float *const *fits;  // [arm_count][rows] for the arm's own rows and the target's
    const float *lifts;  // one over each row's chance of having the outcome, or NULL
    double cap;          // on a residual's lifted weight, over the row's own
    double share_factor; // from a capped weight to its share of them all
    Doubts *doubts;
} ArmFit;

static inline bool is_predicted(const ArmFit *fit, int arm) {
    return arm == fit->arm || fit->study->arms[arm].target_share > 0;
}

static inline double own_response(const ArmFit *fit, int64_t row) {
    return response_of(fit->response, outcome_cells(fit->study, fit->arm, row));
}

// NaN if it is missing, and for a row of no weight, whose outcome may be anything.
static inline double own_residual(const ArmFit *fit, int64_t row) {
    return row_weight(fit->study->arms[fit->arm].rows, row) > 0
               ? own_response(fit, row) - fit->fits[fit->arm][row]
               : NAN;
}

// The independent draws that a row's residual stands for.
static inline double residual_draws(const ArmFit *fit, int64_t row) {
    return fit->study->has_cell_means ? 1
                                      : fmax(row_units(fit->study->arms[fit->arm].rows, row), 1);
}

static inline double lifted_weight(const ArmFit *fit, int64_t row) {
    return arm_weight(&fit->study->arms[fit->arm], row) * (fit->lifts ? fit->lifts[row] : 1);
}

static inline double capped_weight(const ArmFit *fit, int64_t row) {
    const double weight = lifted_weight(fit, row),
                 most = fit->cap * row_weight(fit->study->arms[fit->arm].rows, row);
    return weight < most ? weight : most;
}

// For a row that has the response.
static inline double own_share(const ArmFit *fit, int64_t row) {
    return fit->share_factor * capped_weight(fit, row);
}

static inline double target_share_of(const Arm *arm, int64_t row) {
    return arm->target_share / (double)arm->rows->rows.total * row_weight(arm->rows, row);
}
