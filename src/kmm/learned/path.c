#include "kmm/learned/path.h"

#include <string.h>

// Weights with fewer effective rows than this share of the logistic model's have gathered on the
// edge of the training table, in pursuit of means that no weights can match.
static const double MIN_SHARE_OF_LOGISTIC = 0.25;

// Logs of the factor on the kernel's variances.
static const double STRIDE = 2, WEAKEST = -30, FINEST_BRACKET = 0.05;

// The factor is also on the log odds from all the rows, which a whole stride would nearly erase.
static const double FIRST_REFINED_STRIDE = 0.5;

// Averaging smooths the samples' noise, so each is fitted as if it had this many times its rows.
static const double SAMPLE_CREDIT = 2;

// Odds from all the rows leave only chance gaps, so no feature gets more than the closing step's
// variance. More would chase, in tables that overlap badly, means that no weights can reach.
static const double REFINED_STRENGTH = 6;

// Odds that remember their rows leave real gaps there.
static const double REPAIR_STRENGTH = 40;

// The error in such odds is at least twenty times this.
static const double REFINED_TOLERANCE = 5e-3, REPAIR_TOLERANCE = 0.02;

PathSolver path_solver(const KmmPlan *plan, const LearnedSetup *setup, Arena *arena) {
    return (PathSolver){.plan = plan,
                        .setup = setup,
                        .state = ARENA_ARRAY(arena, double, entropy_state_size(setup->design.size)),
                        .precisions = ARENA_ARRAY(arena, double, setup->design.size)};
}

void path_start(PathSolver *solver) {
    solver->search = (PathSearch){.strongest_passed = WEAKEST, .weakest_failed = 1};
    entropy_restart(solver->state);
    const LearnedSetup *setup = solver->setup;
    double *theta = entropy_theta(solver->state);
    for (int k = 0; k < setup->design.size; k++)
        theta[k] = !setup->refinement ? setup->start[k]
                   : k == 0           ? -setup->refinement->log_mean_odds
                                      : 0;
}

// Strides down until a strength passes, and then bisects. Returns whether the search has ended.
static bool adjust(PathSearch *search, double stride, bool has_passed, bool is_near_enough) {
    const double tried = search->log_strength;
    *(has_passed ? &search->strongest_passed : &search->weakest_failed) = tried;
    const double low = search->strongest_passed, high = search->weakest_failed;
    if (has_passed ? tried == 0 || is_near_enough || high - low < FINEST_BRACKET
                   : !(tried > WEAKEST))
        return true;
    // A strength that passed and then fails, from another start, is given up.
    search->strongest_passed = high <= low ? WEAKEST : low;
    search->log_strength = search->strongest_passed == WEAKEST ? tried - stride
                           : high - low < FINEST_BRACKET       ? low
                                                               : (low + high) / 2;
    return false;
}

// λ = 1 / (n_eff v) weighs a feature's gap against the entropy.
static void set_precisions(const LearnedSetup *setup, double n_eff, double strength,
                           double *precisions) {
    prior_precisions(&setup->design, n_eff * strength, precisions);
    const Design *design = &setup->design;
    for (int g = 0; g < design->term_count && setup->refinement; g++) {
        const TermLayout *layout = &design->layouts[g];
        const double most = setup->refinement->remembers_rows ? REPAIR_STRENGTH : REFINED_STRENGTH;
        // The odds leave every level a little short, and those errors add up in an estimate.
        if (term_is_levels(&design->terms[g]))
            continue;
        for (int k = layout->first; k < layout->first + layout->size; k++)
            precisions[k] = fmax(precisions[k], 1 / (most * strength));
    }
}

Status path_solve(PathSolver *solver, DesignRows rows, EntropyProblem problem, double *weights,
                  QpOutcome *outcome) {
    const KmmPlan *plan = solver->plan;
    const LearnedSetup *setup = solver->setup;
    PathSearch *search = &solver->search;
    problem.dense_size = setup->dense_size;
    problem.has_counts = setup->has_counts;
    problem.precisions = solver->precisions;
    problem.bound = fmin(plan->bound, MAX_RATIO);
    problem.tolerance = !setup->refinement || plan->has_own_limits ? plan->tolerance
                        : setup->refinement->remembers_rows        ? REPAIR_TOLERANCE
                                                                   : REFINED_TOLERANCE;
    problem.max_steps = plan->max_steps;
    const double part = problem.total_weight / (double)plan->n_train,
                 asked = plan->min_ess * problem.total_weight;
    const double credit = fmin(1, SAMPLE_CREDIT * part);
    const double wanted = fmax(asked, MIN_SHARE_OF_LOGISTIC * setup->effective_rows * part);
    for (;;) {
        const double tried = search->log_strength;
        set_precisions(setup, setup->n_eff * credit, exp(tried), solver->precisions);
        problem.offset_factor = exp(tried);
        problem.wanted_effective_rows = plan->has_own_limits || !(tried > WEAKEST) ? 0 : wanted;
        EntropyOutcome found;
        TRY(dual_solve(rows, problem, solver->state, weights, &found));
        search->earlier_steps += (double)found.steps;
        *outcome = (QpOutcome){found.converged, found.residual, (int64_t)search->earlier_steps};
        const bool has_passed = outcome->converged && found.effective_rows >= wanted;
        const double stride =
            setup->refinement ? clip(-tried, FIRST_REFINED_STRIDE, STRIDE) : STRIDE;
        if ((!outcome->converged && plan->has_own_limits) ||
            adjust(search, stride, has_passed,
                   asked < wanted || found.effective_rows < 1.02 * wanted))
            break;
        entropy_restart(solver->state);
        for (int k = 0; k < rows.design->size; k++)
            entropy_theta(solver->state)[k] *= found.converged || found.falls_short
                                                   ? exp(fmin(search->log_strength - tried, 0))
                                                   : 0;
    }
    for (int64_t i = 0; i < rows.rows.count && rows.rows.weights; i++)
        weights[i] *= rows.rows.weights[i];
    return STATUS_OK;
}
