// An arm's mean of a response in the target, by augmented weighting, and each draw's part in its
// error. The functions are collective.
#pragma once

#include "estimate/borrowing.h"
#include "estimate/cross_fit.h"
#include "estimate/distribution.h"
#include "estimate/draws.h"

// What all of a study's estimates share.
typedef struct {
    Job *job;
    const Study *study;
    OutcomeSample sample;
    Draws draws;
    float *fits[MAX_ARMS];
    bool is_averaged[MAX_ARMS]; // as in Prediction, for the rows of the target
    // For the outcome in hand: one over each row's chance of having it, or NULL if all have.
    float *lifts[MAX_ARMS];
    double unseen[MAX_ARMS]; // likewise, the share of the target; see unseen.h
} Estimator;

// The arena owns the arrays.
Status estimator_create(Job *job, const Study *study, Arena *arena, Estimator *estimator);

// Sets the lifts and the unseen shares for this response's outcome, from a model of which rows have
// it. The arena owns the lifts.
Status estimator_find_lifts(Estimator *estimator, const Response *response, Arena *arena);

// In the outcome's own unit.
typedef struct {
    double value, weighted, unweighted; // as in Estimate
    double lifted;                      // the plain mean under the lifted weights
    double shrinkage;                   // that was taken from the value
    double doubt;                       // as in Estimate
    double missing_share, tail_index;
    double unit;              // of the errors
    double draws;             // Kish's effective number, of those that have the response
    double dof;               // of their variance, by Bell and McCaffrey's rule
    double target_draws;      // likewise
    double residual_variance; // the part of the errors' that those draws give
    double more_variance;     // that the errors do not show
    double weighted_variance;
    double deviation; // of the outcome, under the weights
    double held_back; // as in Estimate
    Clustering clustering;
    Events events;
} ArmMean;

// For arm `a`. Fills errors[estimator->draws.count].
Status arm_mean_find(const Estimator *estimator, const CrossFit *models, int a, float *errors,
                     ArmMean *mean);

// The same for the share of the target at or below the quantile of this level, which is the value.
// The plain means are NaN, and the variances are those of the share.
Status arm_quantile_find(const Estimator *estimator, const CrossFit *models, int a, double level,
                         Distribution *distribution, float *errors, ArmMean *mean);
