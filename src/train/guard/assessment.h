// What can be said about a trained model without test labels. Each function is collective, and
// the arena owns what it adds to the outcome.
#pragma once

#include "model/model.h"
#include "train/guard/validation.h"
#include "train/outcome.h"

Status assess_validation(const Job *job, const Model *model, const Validation *validation,
                         double loss, HeldOutScore *score);

// How far the predictions would move if the plan's suspects were realigned: the root mean square,
// in deviations of the target, or of the probability that goes to other classes.
Status assess_suspicion(const Job *job, const TrainPlan *plan, const Model *model,
                        const Validation *validation, double *move);

// The model that was trained with matching, and its control without.
typedef struct {
    const Model *matched, *reference; // NULL when there is no guard
    double matched_loss, reference_loss;
} ModelPair;

// Gathers the guard's evidence, and lets it judge.
Status assess_matching(const Job *job, const TrainPlan *plan, const Validation *validation,
                       ModelPair models, Arena *arena, MatchingOutcome *matching);
