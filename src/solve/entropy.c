#include "solve/entropy.h"

#include "solve/cholesky.h"
#include "solve/lbfgs.h"
#include "solve/line_search.h"
#include "stats/moments.h"

#include <string.h>

enum { HISTORY = 8, MAX_BACKTRACKS = 30, STEPS_PER_HESSIAN = 12 };

// After a step that moves log r by more, the Hessian is formed again.
static const double LARGE_STEP = 0.15;

// Log effective rows are taken to move by at most this many times the change that is left in log r.
static const double SWAY = 8;

// The state: these counts, then θ, the θ of the Hessian, and L-BFGS's s and y.
enum { STEPS, REMEMBERED, HESSIAN_AGE, HEADER };
enum { THETA, HESSIAN_THETA, LBFGS_S, LBFGS_Y = LBFGS_S + HISTORY, VECTORS = LBFGS_Y + HISTORY };

// Sums that follow the features'.
enum { SUM_OF_PSI, SUM_OF_SQUARES, SUM_AT_BOUND, EXTRA_SUMS };

// Squared weights are scaled down, to stay within the range of fixed_point.
static const double SQUARE_SCALE = 0x1p-8;

typedef struct {
    const EntropyProblem *problem;
    int size;
    double *state, *ratios;
    double *gradient, *direction, *trial, *trial_gradient;
    FixedSums sums;
    double *factor, *diagonal;
} Dual;

int64_t entropy_state_size(int features) {
    return HEADER + (int64_t)VECTORS * features;
}

double *entropy_theta(double *state) {
    return state + HEADER;
}

void entropy_restart(double *state) {
    state[STEPS] = state[REMEMBERED] = state[HESSIAN_AGE] = 0;
}

double entropy_bytes(double features, double dense_size) {
    return 8 * ((VECTORS + 12) * features + square(dense_size));
}

static double *vector(const Dual *dual, int which) {
    return dual->state + HEADER + (int64_t)which * dual->size;
}

// Returns the number of rows.
static int add_tile(Dual *dual, int64_t first) {
    const EntropyProblem *p = dual->problem;
    const double bound = p->bound, log_bound = log(bound);
    double scores[ENTROPY_TILE_ROWS], weights[ENTROPY_TILE_ROWS],
        terms[EXTRA_SUMS][ENTROPY_TILE_ROWS], *ratios = dual->ratios + first;
    const int count = p->operations->load_scores(p->rows, first, scores);
    for (int i = 0; i < count && p->offsets; i++)
        scores[i] += p->offset_factor * p->offsets[first + i];
    p->operations->exponentiate(p->rows, count, memcpy(ratios, scores, count * sizeof *scores));
    for (int i = 0; i < count; i++) {
        ratios[i] = ratios[i] < bound ? ratios[i] : bound;
        weights[i] = p->weights ? p->weights[first + i] * ratios[i] : ratios[i];
    }
    for (int i = 0; i < count; i++) {
        terms[SUM_OF_PSI][i] = weights[i] * (scores[i] > log_bound ? 1 + scores[i] - log_bound : 1);
        terms[SUM_OF_SQUARES][i] =
            SQUARE_SCALE * (weights[i] * (p->has_counts ? ratios[i] : weights[i]));
        terms[SUM_AT_BOUND][i] = ratios[i] < bound ? 0 : weights[i];
    }
    for (int k = 0; k < EXTRA_SUMS; k++)
        fixed_sums_add_all(&dual->sums, p->sum_count + k, terms[k], count);
    p->operations->add_sums(p->rows, count, weights, dual->sums);
    fixed_sums_carry(&dual->sums, count);
    return count;
}

// One pass over the rows. Returns the objective.
static double evaluate(Dual *dual, const double *theta, double *gradient) {
    const EntropyProblem *p = dual->problem;
    p->operations->set_theta(p->rows, theta);
    fixed_sums_clear(&dual->sums);
    for (int64_t first = 0; first < p->row_count;)
        first += add_tile(dual, first);
    fixed_sums_finish(p->comm, &dual->sums);
    p->operations->finish_sums(p->rows, dual->sums.values, gradient);
    double objective = dual->sums.values[p->sum_count + SUM_OF_PSI] / p->total_weight;
    for (int k = 0; k < dual->size; k++) {
        objective += theta[k] * (p->precisions[k] * theta[k] / 2 - p->target[k]);
        gradient[k] = gradient[k] / p->total_weight - p->target[k] + p->precisions[k] * theta[k];
    }
    return objective;
}

static Status evaluate_along(void *context, double length, LinePoint *point) {
    Dual *dual = context;
    for (int k = 0; k < dual->size; k++)
        dual->trial[k] = vector(dual, THETA)[k] + length * dual->direction[k];
    point->objective = evaluate(dual, dual->trial, dual->trial_gradient);
    point->slope = ordered_dot(dual->size, dual->trial_gradient, dual->direction);
    return STATUS_OK;
}

static int64_t held_order(const EntropyProblem *p) {
    return p->comm.rank == 0 || p->method == ENTROPY_NEWTON ? p->dense_size : 0;
}

static Status fill_hessian(void *context, double jitter) {
    const Dual *dual = context;
    const EntropyProblem *p = dual->problem;
    const int64_t order = held_order(p);
    memset(dual->factor, 0, order * order * sizeof(double));
    memset(dual->diagonal, 0, dual->size * sizeof(double));
    TRY(p->operations->add_gram(p->rows, vector(dual, HESSIAN_THETA), dual->factor,
                                dual->diagonal));
    for (int64_t k = 0; k < dual->size; k++) {
        double *entry = k < order ? &dual->factor[k * order + k] : &dual->diagonal[k];
        *entry = *entry * (1 + jitter) + p->precisions[k] + p->damping;
    }
    return STATUS_OK;
}

static void divide_by_hessian(const void *context, double *values) {
    const Dual *dual = context;
    const EntropyProblem *p = dual->problem;
    if (p->comm.rank == 0) {
        cholesky_solve(p->dense_size, dual->factor, values);
        for (int k = p->dense_size; k < dual->size; k++)
            values[k] /= dual->diagonal[k];
    }
    comm_broadcast(p->comm, values, dual->size * (int64_t)sizeof(double), 0);
}

static Lbfgs memory_of(const Dual *dual) {
    return (Lbfgs){dual->size, HISTORY, vector(dual, LBFGS_S), vector(dual, LBFGS_Y),
                   (int)dual->state[REMEMBERED]};
}

static void accept_trial(Dual *dual) {
    const EntropyProblem *p = dual->problem;
    double *state = dual->state, *theta = vector(dual, THETA), *s = dual->direction,
           *y = dual->gradient;
    for (int k = 0; k < dual->size; k++) {
        s[k] = dual->trial[k] - theta[k];
        y[k] = dual->trial_gradient[k] - y[k];
    }
    // The root mean square of the step in log r. Unlike the step's length under the Hessian, it
    // leaves out the rows that stay at the bound.
    double change = 0;
    for (int k = 0; k < dual->size; k++)
        change += s[k] * (y[k] - p->precisions[k] * s[k]);
    change = sqrt(fmax(change, 0));
    Lbfgs memory = memory_of(dual);
    lbfgs_remember(&memory, s, y);
    state[REMEMBERED] = memory.count;
    memcpy(theta, dual->trial, dual->size * sizeof(double));
    memcpy(dual->gradient, dual->trial_gradient, dual->size * sizeof(double));
    state[STEPS]++;
    state[HESSIAN_AGE]++;
    const bool is_stale = change > LARGE_STEP || state[HESSIAN_AGE] >= STEPS_PER_HESSIAN;
    if (p->method == ENTROPY_NEWTON ||
        (is_stale && (p->dense_size == dual->size || state[HESSIAN_AGE] >= state[STEPS] / 2)))
        state[HESSIAN_AGE] = 0;
}

// By duality, the objective stays above minus the divergence of any weights that meet the target.
// Under a penalty, none have to.
static double lowest_objective(const EntropyProblem *p) {
    for (int k = 0; k < p->size; k++)
        if (p->precisions[k] > 0)
            return -INFINITY;
    double lowest = 0;
    for (int64_t i = 0; i < p->row_count && p->offsets; i++)
        lowest = fmin(lowest, p->offset_factor * p->offsets[i]);
    return comm_min(p->comm, lowest) - log(p->bound);
}

static double largest_gradient(const Dual *dual) {
    double largest = 0;
    for (int k = 0; k < dual->size; k++)
        largest = fmax(largest, fabs(dual->gradient[k]));
    return largest;
}

static double effective_rows_of(const Dual *dual) {
    const double squares = dual->sums.values[dual->problem->sum_count + SUM_OF_SQUARES];
    return effective_size(dual->sums.values[0], squares / SQUARE_SCALE);
}

static bool is_finished(const Dual *dual, double residual, EntropyOutcome *outcome) {
    *outcome = (EntropyOutcome){.converged = residual <= dual->problem->tolerance,
                                .residual = residual,
                                .steps = (int64_t)dual->state[STEPS]};
    outcome->falls_short =
        effective_rows_of(dual) * exp(SWAY * residual) < dual->problem->wanted_effective_rows;
    return outcome->converged || outcome->falls_short || outcome->steps >= dual->problem->max_steps;
}

static Status iterate(Dual *dual, EntropyOutcome *outcome) {
    const EntropyProblem *p = dual->problem;
    const DampedMatrix hessian = {p->dense_size, dual->factor, fill_hessian,
                                  dual,          p->jitter,    .is_on_rank_0 = true};
    const LineSearch search = {evaluate_along, dual, MAX_BACKTRACKS, .armijo = 1e-4};
    const double lowest = lowest_objective(p);
    double *state = dual->state, *theta = vector(dual, THETA);
    bool has_factor = false;
    // A solve that is resumed forms its last Hessian again.
    if (state[HESSIAN_AGE] > 0) {
        evaluate(dual, vector(dual, HESSIAN_THETA), dual->gradient);
        TRY(cholesky_factor_damped(p->comm, hessian, &has_factor));
    }
    LinePoint point = {.objective = evaluate(dual, theta, dual->gradient)};
    for (;;) {
        if (p->method == ENTROPY_NEWTON &&
            (is_finished(dual, largest_gradient(dual), outcome) || point.objective < lowest))
            return STATUS_OK;
        if (state[HESSIAN_AGE] == 0) {
            memcpy(vector(dual, HESSIAN_THETA), theta, dual->size * sizeof(double));
            state[REMEMBERED] = 0;
            TRY(cholesky_factor_damped(p->comm, hessian, &has_factor));
        }
        outcome->is_singular = !has_factor;
        if (outcome->is_singular)
            return STATUS_OK;
        const Lbfgs memory = memory_of(dual);
        const double decrement =
            lbfgs_direction(&memory, dual->gradient, divide_by_hessian, dual, dual->direction);
        if (p->method == ENTROPY_QUASI_NEWTON && is_finished(dual, sqrt(fabs(decrement)), outcome))
            return STATUS_OK;
        double length = 0;
        point.slope = -decrement;
        if (decrement > 0)
            TRY(line_search(search, &point, &length));
        if (length == 0) {
            evaluate(dual, theta, dual->gradient);
            return STATUS_OK;
        }
        accept_trial(dual);
        if (p->job)
            TRY(job_step(p->job, clip(log(outcome->residual) / log(p->tolerance), 0, 1)));
    }
}

// The tolerance leaves the mean weight a little off 1. The rows below the bound make that up.
static void normalise(Dual *dual) {
    const EntropyProblem *p = dual->problem;
    const double at_bound = dual->sums.values[p->sum_count + SUM_AT_BOUND];
    const double factor = (p->total_weight - at_bound) / (dual->sums.values[0] - at_bound);
    if (!(factor > 0 && isfinite(factor)))
        return;
    vector(dual, THETA)[0] += log(factor);
    for (int64_t i = 0; i < p->row_count; i++)
        dual->ratios[i] =
            dual->ratios[i] < p->bound ? clip(factor * dual->ratios[i], 0, p->bound) : p->bound;
}

Status entropy_solve(const EntropyProblem *problem, double *state, double *ratios,
                     EntropyOutcome *outcome) {
    const int size = problem->size;
    const int64_t order = held_order(problem);
    SCOPED_ARENA(scratch);
    Dual dual = {.problem = problem,
                 .size = size,
                 .state = state,
                 .ratios = ratios,
                 .gradient = ARENA_ARRAY(&scratch, double, size),
                 .direction = ARENA_ARRAY(&scratch, double, size),
                 .trial = ARENA_ARRAY(&scratch, double, size),
                 .trial_gradient = ARENA_ARRAY(&scratch, double, size),
                 .sums = fixed_sums_alloc(&scratch, problem->sum_count + EXTRA_SUMS,
                                          problem->method == ENTROPY_NEWTON),
                 .factor = arena_alloc(&scratch, order, order * sizeof(double)),
                 .diagonal = ARENA_ARRAY(&scratch, double, size)};
    TRY(comm_agree(problem->comm, arena_status(&scratch)));
    for (int i = 0; i < HEADER; i++)
        if (!(state[i] >= 0 && state[i] < INT32_MAX))
            return REFUSE("the checkpoint is damaged: a count of steps is out of range");
    *outcome = (EntropyOutcome){0};
    TRY(iterate(&dual, outcome));
    outcome->effective_rows = effective_rows_of(&dual);
    normalise(&dual);
    return STATUS_OK;
}
