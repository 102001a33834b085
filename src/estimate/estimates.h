// Weighted means, shares and effects, with their standard errors.
//
// An estimate is the plain weighted mean, or the difference of two. With m a regression of the
// outcome on what the weights balance, its error has three parts, whose squares are added:
//   - the weighted mean of the residuals;
//   - the error in the mean of m over the target rows, which are a sample too;
//   - the gap that the weights leave in the mean of m, and in the levels that m has no room for.
#pragma once

#include "base/option.h"
#include "encode/encoder.h"
#include "estimate/outcomes.h"
#include "job/job.h"
#include "kmm/basis.h"

enum { MAX_ARMS = 20 };

#define INTERVAL_NAMES "population|rows"
typedef enum { INTERVAL_POPULATION, INTERVAL_ROWS } IntervalKind;

typedef struct {
    const char *strata;
    IntervalKind interval;
    NumberList quantiles;
} EstimateOptions;

// A table, or one group of a table.
typedef struct {
    const char *name;       // its level, under a treatment
    const RowMatrix *rows;  // the features
    const RowMatrix *frame; // the same rows' cells, under the study's encoder
    const double *cells;    // as in Outcomes, or NULL if its outcomes are not known
    const double *weights;  // that were fitted, with the rows' own in them; or NULL
    double target_share;    // its part of the rows that the weights aim at
    // In both arms or neither: the log odds of rich terms. Being shrunk, they are not balanced in
    // full, and an outcome that follows them keeps a gap.
    const RowMatrix *log_odds;
} Arm;

typedef struct {
    const Outcomes *outcomes;
    int arm_count, control;
    Arm arms[MAX_ARMS];
    const double *known_means; // [width] the target, if no arm is part of it
    Basis basis;               // what the weights balance, beside the features' means
    const Encoder *encoder;    // of the arms' codes, or NULL
    const EstimateOptions *options;
    double population;      // the units that the target stands for, or 0
    double target_left_out; // the share of it that the weights discount
    uint64_t seed;
} Study;

typedef struct {
    double low, high;
} Interval;

typedef struct {
    const Outcome *outcome;
    const char *arm; // under a treatment
    int outcome_index, arm_index;
    double quantile;   // NaN for a mean
    double unweighted; // under the rows' own weights alone
    double value, se;
    Interval interval;
    double imbalance;     // how much the gap that is left adds to the value, by the regression
    double arm_means[2];  // weighted
    double missing_share; // of the weight, in the arm where it is largest
} Estimate;

typedef struct {
    int count, mean_count;
    Estimate *of;    // means, or each other arm less the control, outcome by outcome
    Estimate *means; // of each arm, under a treatment
    bool are_effects;
} Estimates;

// For an estimate that came from another rank. The names may be NULL without a treatment.
static inline void estimate_rebind(Estimate *estimate, const Outcomes *outcomes,
                                   const char *const *arm_names) {
    estimate->outcome = &outcomes->of[estimate->outcome_index];
    estimate->arm = arm_names ? arm_names[estimate->arm_index] : NULL;
}

// Collective. A row whose outcome is missing is left out of that outcome's mean. What cannot be
// estimated is NaN. The arena owns the list.
Status estimates_compute(Job *job, const Study *study, Arena *arena, Estimates *estimates);

// Local. One of an estimate's figures, with the digits that its standard error warrants. A share is
// a percentage, and an effect has a sign.
ShortText estimate_text(const Estimate *estimate, double figure, bool is_signed);

// Local. The most that estimates_compute needs on a rank, for an arm of this shape.
double estimates_bytes(const RowMatrix *rows);
