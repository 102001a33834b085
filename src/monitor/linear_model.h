// Ridge regression, plain or logistic, on rows that have few terms each. Its sums are in fixed
// point, so that the ranks cannot change a bit of it.
#pragma once

#include "comm/partition.h"

enum { MAX_ROW_TERMS = 64, MAX_LINEAR_TERMS = 1000 };

// No term's value is larger.
static const double MAX_TERM_VALUE = 64;

// The places rise.
typedef struct {
    int count;
    int places[MAX_ROW_TERMS];
    double values[MAX_ROW_TERMS];
    double offset;
} RowTerms;

static inline void terms_add(RowTerms *terms, int place, double value) {
    terms->places[terms->count] = place;
    terms->values[terms->count++] = clip(value, -MAX_TERM_VALUE, MAX_TERM_VALUE);
}

typedef struct {
    bool is_logistic;
    int order;
    double *coefficients; // [order]
    double *factor;       // [order][order] of the penalised Hessian
} LinearModel;

static inline double linear_score(const LinearModel *model, const RowTerms *terms) {
    double score = terms->offset;
    for (int k = 0; k < terms->count; k++)
        score += model->coefficients[terms->places[k]] * terms->values[k];
    return score;
}

static inline double logistic(double score) {
    return 1 / (1 + exp(-score));
}

typedef struct {
    RowRange rows;
    const float *outcomes; // of this rank's rows; NaN is left out
    void (*describe)(const void *context, int64_t row, RowTerms *terms);
    const void *context;
    const double *ridges; // [order], above 0
} LinearRows;

// Collective. The model has its kind and its order, and the arena owns its arrays.
Status linear_fit(Comm comm, const LinearRows *rows, Arena *arena, LinearModel *model);

// Local. The variance of gradient · coefficients, for outcomes whose own is their curvature.
double linear_variance(const LinearModel *model, const double *gradient);
