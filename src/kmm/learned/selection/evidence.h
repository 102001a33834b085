// Automatic relevance determination: choosing terms and their variances by the evidence, or
// marginal likelihood, under Laplace's approximation. The log likelihood is −½ θᵀHθ + bᵀθ, and the
// prior of term g is θ_g ~ N(0, v_g I). Local.
#pragma once

#include "kmm/learned/features/design.h"

typedef struct {
    double variance, log_evidence;
} BestVariance;

// For independent features with information s[k] and score q[k]: the v that maximises
// ½ Σ q² v / (1 + v s) − log(1 + v s).
BestVariance best_variance(const double *information, const double *scores, int count);

// Minus the logs of prior odds: a term was found among so many of its kind. A variable's cost is
// paid once, by however many terms use it.
typedef struct {
    double of_term[MAX_TERMS], of_variable[MAX_VARIABLES];
} Costs;

// Maximises the log evidence less the costs of the terms in use, a term at a time (Tipping and
// Faul's fast scheme, for groups). Starts from the terms' variances, and sets those and their
// `evidence`; 0 drops a term. `hessian` is H's lower triangle. Gives the posterior mean in `theta`,
// the objective in `total`, and how much it rose in `gain`.
Status select_terms(const Design *design, const double *hessian, const double *b,
                    const Costs *costs, Term *terms, double *theta, double *total, double *gain);
