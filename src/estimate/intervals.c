#include "estimate/intervals.h"

#include "stats/distributions.h"

// With fewer events, their own spread says too little of the variance.
static const double FEW_EVENTS = 10;

// Beyond it, one draw rules the third moment, and an expansion says nothing.
static const double MAX_SKEWNESS = 0.4;

// Welch's rule, over the draws of each arm and those of the target.
static double design_dof(const Draws *draws, double variance, const ArmMean *arms, int count) {
    const double all = draws->with_outcome, free = all - draws->used_strata + draws->lone_strata;
    const double kept = fmin(free / (all - 1), 1);
    double residuals = 0, inverse = 0;
    for (int a = 0; a < count; a++)
        residuals += arms[a].residual_variance;
    const double whole = fmax(variance, residuals);
    for (int a = 0; a < count && whole > 0; a++)
        inverse += square(arms[a].residual_variance / whole) / fmax(kept * arms[a].dof, 1);
    if (whole > 0)
        inverse += square(1 - residuals / whole) / fmax(arms->target_draws - 1, 1);
    const bool has_one_table = draws->study->arms[draws->study->arm_count - 1].cells;
    return fmin(1 / inverse, has_one_table || whole == 0 ? free : INFINITY);
}

Uncertainty uncertainty_of(const Draws *draws, Spread spread, const ArmMean *arms, int count) {
    double variance = spread.variance, fewest = INFINITY;
    for (int a = 0; a < count; a++)
        variance += arms[a].more_variance, fewest = fmin(fewest, arms[a].draws);
    if (!(fewest > 1 + 1e-6))
        return (Uncertainty){.se = NAN};
    Uncertainty found = {.se = sqrt(variance),
                         .dof = design_dof(draws, spread.variance, arms, count),
                         .draws = fewest,
                         .offset = arms->shrinkage - (count > 1 ? arms[1].shrinkage : 0)};
    if (!(spread.fourth > 0))
        return found;
    const double skewness = spread.third / (variance * found.se),
                 by_chance = 2 * sqrt(6) / found.dof;
    found.skewness = copysign(clip(fabs(skewness) - by_chance, 0, MAX_SKEWNESS), skewness);
    // Normal errors have a fourth moment of 3.
    found.tail_share = fmax(spread.fourth / square(variance) - 3 / found.dof, 0);
    return found;
}

Uncertainty uncertainty_widened(Uncertainty u, Loan loan) {
    if (!(loan.variance > 0) || isnan(u.se))
        return u;
    const double variance = square(u.se) + loan.variance, own = square(u.se) / variance;
    // The lender's draws may be among those that gave the rest.
    u.dof = fmin(1 / (square(own) / u.dof + square(1 - own) / loan.dof), fmax(u.dof, loan.dof));
    u.se = sqrt(variance), u.skewness *= own * sqrt(own);
    return u;
}

// The shift is the first term of the studentised mean's Edgeworth expansion. A sample that lacks
// the tail's extremes shows too little of it, so the other end stays where it is.
Interval interval_of_mean(double mean, Uncertainty u) {
    const double t = student_t_975(u.dof), z = student_t_975(INFINITY);
    const double shift = u.skewness * (2 * square(z) + 1) / 6;
    return (Interval){mean + clip(u.offset - (t - fmin(shift, 0)) * u.se, -INFINITY, 0),
                      mean + clip(u.offset + (t + fmax(shift, 0)) * u.se, 0, INFINITY)};
}

// Wilson and Hilferty's approximation, at `z` deviations of a normal.
static double gamma_quantile(double mean, double deviation, double z) {
    const double spread = mean > 0 ? deviation / (3 * mean) : INFINITY;
    return spread < 1 ? mean * pow(fmax(1 - square(spread) + z * spread, 0), 3) : 0;
}

Interval interval_of_events(double mean, Usual usual, double step, Uncertainty u) {
    if (isnan(u.se))
        return (Interval){NAN, NAN};
    const double t = student_t_975(u.dof), gap = fabs(mean - usual.value);
    const double outward = fmax(gamma_quantile(gap + step, u.se, t) - gap, t * u.se),
                 inward = gap - gamma_quantile(gap, u.se, -t);
    return (Interval){mean - (usual.side > 0 ? inward : outward),
                      mean + (usual.side < 0 ? inward : outward)};
}

// It is taken for the rows that would give this standard error. For a rare event those are at most
// the effective draws, as Korn and Graubard advise.
Interval interval_of_share(double share, double seen, Uncertainty u) {
    if (isnan(u.se))
        return (Interval){NAN, NAN};
    const double variance = share * (1 - share), widest = fmax(variance, seen * (1 - seen));
    double rows = widest > 0 ? widest / square(u.se) : u.draws;
    if (widest * u.draws < FEW_EVENTS && widest < 0.1 && (widest == 0 || u.se > 1e-3 * widest))
        rows = fmin(rows, u.draws);
    const double pull = square(student_t_975(u.dof)) / rows;
    const double middle = (share + pull / 2) / (1 + pull);
    const double half_width = sqrt(pull * (variance + pull / 4)) / (1 + pull);
    return (Interval){clip(middle - half_width, 0, share), clip(middle + half_width, share, 1)};
}

Interval interval_of_difference(const Estimate *first, const Estimate *second, double se) {
    const double product = first->se * second->se, gap = first->value - second->value;
    const double correlation =
        product > 0
            ? clip((square(first->se) + square(second->se) - square(se)) / (2 * product), -1, 1)
            : 0;
    const double sides[2][2] = {
        {first->value - first->interval.low, second->interval.high - second->value},
        {first->interval.high - first->value, second->value - second->interval.low}};
    double reach[2];
    for (int k = 0; k < 2; k++)
        reach[k] = sqrt(square(sides[k][0] - sides[k][1]) +
                        2 * (1 - correlation) * sides[k][0] * sides[k][1]);
    return (Interval){gap - reach[0], gap + reach[1]};
}
