// What outcomes and a treatment add to the verdict on the weights. All functions are local.
#pragma once

#include "estimate/estimates.h"
#include "judge/diagnostics.h"
#include "judge/verdict.h"

// Notes on missing outcomes and on strata of one draw, and warnings about those that could not be
// estimated.
void warn_about_estimates(const Job *job, const Estimates *estimates);

void check_estimates(const Estimates *estimates, bool may_balance_means, Verdict *verdict);

// Under ate, the diagnosis weighs the controls against the treated rows as they are weighted.
// `reverse` weighs the treated rows against the controls as they were. The first takes its
// distances before weighting from the second.
void diagnosis_take_unweighted(const Diagnosis *reverse, Diagnosis *diagnosis);

// Says which group plays which table, and words the headline for groups. `reverse` may be NULL.
void check_groups(bool weighs_controls, const Diagnosis *reverse, Verdict *verdict);
