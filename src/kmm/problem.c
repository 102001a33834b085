#include "kmm/problem.h"

KmmLimits kmm_limits(const KmmPlan *plan, int64_t size) {
    const double n = (double)size;
    const double epsilon = isnan(plan->epsilon) ? 1 - 1 / sqrt(n) : plan->epsilon;
    // A residual v allows an error of about v/λ in a weight. The default keeps that near 0.01, as
    // far as float32 kernels can tell.
    const double resolution = 2e-8 * n * fmax(1, plan->bandwidths.count);
    const double wanted = plan->ridge > 0 ? fmin(1e-6 * n, 0.01 * plan->ridge) : 1e-6 * n;
    return (KmmLimits){
        .min_sum = n * fmax(0, 1 - epsilon),
        .max_sum = n * (1 + epsilon),
        .tolerance = isnan(plan->tolerance) ? fmax(wanted, resolution) : plan->tolerance * n,
        .max_steps = plan->max_steps ? plan->max_steps : 1000000 + 2000 * size,
    };
}

QpProblem kmm_problem(const KmmPlan *plan, int size, const double *kappa) {
    const KmmLimits limits = kmm_limits(plan, size);
    return (QpProblem){.size = size,
                       .kappa = kappa,
                       .ridge = plan->ridge,
                       .bound = plan->bound,
                       .min_sum = limits.min_sum,
                       .max_sum = limits.max_sum,
                       .tolerance = limits.tolerance,
                       .max_steps = limits.max_steps};
}

Status kmm_check_bound(const KmmPlan *plan, int64_t size) {
    const double min_mean = kmm_limits(plan, size).min_sum / (double)size;
    if (plan->bound < min_mean * (1 - 1e-14))
        return REFUSE("--bound %g is below 1 - epsilon = %g, so no weights can meet both; raise "
                      "--bound or --epsilon",
                      plan->bound, min_mean);
    return STATUS_OK;
}

// Exact, so that the factor is the same on any number of ranks.
static double sum_below_bound(Comm comm, RowRange rows, const double *weights, double factor,
                              double bound, int64_t *at_bound) {
    ExactSum sum = {0};
    int64_t count = 0;
    for (int64_t i = 0; i < rows.count; i++) {
        if (factor * weights[i] >= bound)
            count++;
        else
            exact_sum_add(&sum, weights[i]);
    }
    comm_sum_exact(comm, &sum, 1);
    *at_bound = comm_sum_i64(comm, count);
    return exact_sum_value(&sum);
}

void scale_into_band(Comm comm, const KmmPlan *plan, RowRange rows, double *weights) {
    const KmmLimits limits = kmm_limits(plan, rows.total);
    const double bound = plan->bound;
    int64_t at_bound = 0, counted = 0;
    const double sum = sum_below_bound(comm, rows, weights, 1, INFINITY, &at_bound);
    const double target = clip(sum, limits.min_sum, limits.max_sum);
    // Each round clips more rows, and the factor only grows.
    double factor = sum > 0 ? target / sum : 1, rest;
    do {
        counted = at_bound;
        rest = sum_below_bound(comm, rows, weights, factor, bound, &at_bound);
        if (rest > 0 && at_bound > counted)
            factor = fmax(factor, (target - bound * (double)at_bound) / rest);
    } while (rest > 0 && at_bound > counted);
    // When every row is at 0 or at the bound, no factor helps: the zeros share what is lacking.
    const double lacking = rest > 0 ? 0 : fmax(0, target - bound * (double)at_bound);
    const double min = lacking / (double)max_i64(1, rows.total - at_bound);
    for (int64_t i = 0; i < rows.count; i++)
        weights[i] = fmin(fmax(factor * weights[i], min), bound);
}

void tally_add(Tally *tally, QpOutcome outcome, int64_t size) {
    tally->solves++;
    tally->unconverged += !outcome.converged;
    tally->steps += (double)outcome.steps;
    tally->residual = fmax(tally->residual, outcome.residual / (double)size);
}

void tally_merge(Comm comm, Tally own, Tally *total) {
    double counts[] = {own.solves, own.unconverged, own.steps};
    comm_reduce_all(comm, counts, LENGTH_OF(counts), MPI_DOUBLE, MPI_SUM);
    total->solves += counts[0];
    total->unconverged += counts[1];
    total->steps += counts[2];
    total->residual = fmax(total->residual, comm_max(comm, own.residual));
}

void tally_report(const Tally *tally, KmmOutcome *outcome) {
    outcome->solves = (int64_t)tally->solves;
    outcome->unconverged = (int64_t)tally->unconverged;
    outcome->steps = (int64_t)tally->steps;
    outcome->residual = tally->residual;
}
