// An outcome model: a ridge regression on the plain columns, plus the lines, bends, steps and
// products that stand out from it, averaged over their posterior. All is local.
#pragma once

#include "base/random.h"
#include "estimate/model/pool.h"

enum { MAX_MODEL_TERMS = MAX_MARGIN_TERMS };

// It has no constant, and holds no pointers.
typedef struct {
    int32_t count;
    int32_t is_curved; // its likeliest terms are more than lines and levels
    OutcomeTerm terms[MAX_MODEL_TERMS];
    float coefficients[MAX_MODEL_TERMS];
    float limits[MAX_MODEL_TERMS][2]; // of each term's value
} OutcomeModel;

void model_term_evaluate(const OutcomeModel *model, int term, PredictorRows rows, float *values);

// The model as a ridge regression, which tells how far each row's response moves a prediction.
typedef struct {
    double *scales; // [count] of the terms
    double *factor; // [count][count] Cholesky's, of their scaled products plus their ridges
} ModelPrecision;

// With `is_linear`, no terms are sought. Fills curves[rows] with the part of the fit that is no
// line in the plain terms. The arena owns the precision.
Status outcome_model_fit(const FitRows *rows, bool is_linear, RandomKey key, Arena *arena,
                         OutcomeModel *model, ModelPrecision *precision, float *curves);

// Turns sums[count] of the terms over some rows into the coefficients of a function whose value at
// a fitted row, once centred in its arm, is how far that row's response moves their predictions.
void model_pulls(const OutcomeModel *model, const ModelPrecision *precision, double *sums);

double outcome_model_bytes(double rows, double plain_terms);
