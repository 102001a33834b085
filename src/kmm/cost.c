#include "kmm/cost.h"

#include "kmm/exact/blocks.h"

#include <math.h>

// How often the iterative methods typically go round. These depend on the data.
static const double BLOCK_PASSES = 6, INTERIOR_POINT_STEPS = 15, NEWTON_STEPS = 5;

// Fetching a row from a random place in memory.
static const double SECONDS_PER_FETCH = 1e-7;

typedef struct {
    double pairs, bytes, messages;
    double other_seconds;
} Work;

// The sizes, as in the formulas: P ranks; n and t rows of b bytes; k shards.
typedef struct {
    const KmmPlan *plan;
    const Rates *rates;
    double P, n, t, b, k;
} Sizes;

static double solve_seconds(const Rates *rates, double size) {
    return rates->solve * square(size / rates->solve_size);
}

static Work exact_means(Sizes s) {
    const double panels = s.k * ceil(s.t / s.k / panel_rows(s.plan->width));
    return (Work){s.n * s.t / s.P, s.t * s.b, 3 * panels, s.t * SECONDS_PER_FETCH / 4};
}

static Work compressed_means(Sizes s) {
    const double r = (double)s.plan->landmarks, points = r + COMPRESSION_PROBES;
    const double fetches = s.k * ceil(s.t / s.k / (COMPRESSION_PANEL_ROWS * s.P));
    const double rounds = s.k * ceil(fetches / s.k / COMPRESSION_PANELS_PER_ROUND);
    return (Work){(points * s.t + s.k * r * s.n) / s.P + s.k * r * points,
                  s.t / s.P * (s.b + 8) + s.k * r * (s.b + 4) + rounds * 8 * points,
                  5 * fetches + 2 * rounds + 6 * s.k,
                  s.k * pow(r, 3) / 3 * s.rates->dense_flop + s.t / s.P * SECONDS_PER_FETCH};
}

static Work stored_solves(Sizes s) {
    const double m = (double)s.plan->sample_size, drawn = (double)s.plan->samples;
    const bool bootstraps = kmm_bootstraps(s.plan->method);
    const double samples = drawn + (bootstraps ? ceil(s.n * exp(-drawn * m / s.n) / m) : 0);
    const double units = ceil(samples * s.k / s.P), rows = ceil(units / s.k) * m;
    const double rounds = ceil(units / (double)sampled_units_per_rank(s.plan));
    return (Work){rows / m * kernel_gram_pairs(s.plan->width, m),
                  rows * (s.b + 8 * s.k + (bootstraps ? 56 : 40)), 19 * rounds + 12,
                  units * solve_seconds(s.rates, m) + 3 * rows * SECONDS_PER_FETCH};
}

static Work block_solves(Sizes s) {
    const double q = BLOCK_ROWS, iterations = s.k * (BLOCK_PASSES - 1) * s.n / q;
    const double block_pairs = kernel_gram_pairs(s.plan->width, q);
    return (Work){(s.n + iterations * q) * s.n / s.P + iterations * block_pairs,
                  s.n * (s.b + 8) + iterations * (q * (s.b + 32) + 12 * 2048), 28 * iterations,
                  iterations * solve_seconds(s.rates, q) / 2};
}

// ScaLAPACK's own messages are not counted here, and the Gram matrix is not built by the tiles.
static Work interior_point_solves(Sizes s) {
    const double steps = s.k * INTERIOR_POINT_STEPS;
    const double flops = steps * (pow(s.n, 3) / 3 + 400 * s.n * s.n);
    return (Work){0, steps * 8 * s.n * s.n / sqrt(s.P), steps * s.n / 8,
                  flops / s.P * s.rates->dense_flop};
}

static Work landmark_means(Sizes s) {
    const double r = (double)s.plan->landmarks;
    return (Work){r * s.t / s.P, 8 * r, 2, r * s.t / s.P * s.rates->kernel_pair / 2};
}

// Rows that change side are visited again: about a third of them.
static Work newton_solve(Sizes s) {
    const double r = (double)s.plan->landmarks, visits = 1.3 * s.n / s.P;
    const double pairs = r * (visits + NEWTON_STEPS * s.n / s.P);
    const double reductions = NEWTON_STEPS + visits * 2 * r * r / 5e10;
    const double flops = 1.5 * visits * r * r + NEWTON_STEPS * pow(r, 3);
    return (Work){pairs, (reductions + NEWTON_STEPS) * 8 * r * r,
                  14 * NEWTON_STEPS + 2 * reductions,
                  flops * s.rates->dense_flop + pairs * s.rates->kernel_pair / 2};
}

static Phase phase_of(const char *name, Sizes s, Work work) {
    const Traffic traffic =
        s.P > 1 ? (Traffic){llrint(work.messages), llrint(work.bytes)} : (Traffic){0};
    const double network = traffic_seconds(traffic, (int)s.P);
    return (Phase){name, work.pairs * s.rates->kernel_pair + work.other_seconds + network, traffic,
                   work.pairs};
}

void kmm_forecast(const KmmPlan *plan, int ranks, const Rates *rates,
                  Phase phases[KMM_FORECAST_PHASES]) {
    const Sizes s = {plan,
                     rates,
                     ranks,
                     (double)plan->n_train,
                     (double)plan->n_test,
                     4.0 * plan->width,
                     (double)plan->shards};
    const bool is_landmark = plan->method == KMM_LANDMARK;
    phases[0] = phase_of("kernel means", s,
                         is_landmark      ? landmark_means(s)
                         : plan->compress ? compressed_means(s)
                                          : exact_means(s));
    phases[1] = phase_of("solve", s,
                         is_landmark                  ? newton_solve(s)
                         : plan->solver == SOLVER_IPM ? interior_point_solves(s)
                         : stores_gram_matrices(plan) ? stored_solves(s)
                                                      : block_solves(s));
}
