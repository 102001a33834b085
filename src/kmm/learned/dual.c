// L-BFGS whose first guess of the Hessian is that of a sample. On a small table this is Newton's
// method; on a large one, each pass over the rows gains about a digit.
#include "kmm/learned/dual.h"

#include "solve/cholesky.h"
#include "stats/fixed_sum.h"

#include <lapacke.h>

enum { HISTORY = 8, MAX_BACKTRACKS = 30, STEPS_PER_HESSIAN = 12 };

// The state: these counts, then θ, the θ of the Hessian, and past changes of θ and of the gradient.
enum { STEPS, REMEMBERED, HESSIAN_AGE, HEADER };
enum {
    THETA,
    HESSIAN_THETA,
    MOVES,
    GRADIENT_CHANGES = MOVES + HISTORY,
    STATE_VECTORS = GRADIENT_CHANGES + HISTORY
};

// Sums that follow the raw features'.
enum { SUM_OF_PSI, SUM_OF_SQUARES, SUM_AT_BOUND, EXTRA_SUMS };

// Squared weights are scaled down, to stay within the range of fixed_point.
static const double SQUARE_SCALE = 0x1p-8;

// After a step that moves log r by more, the Hessian is formed again.
static const double LARGE_STEP = 0.15;

typedef struct {
    const DualProblem *problem;
    int size;
    double *state, *ratios;
    double objective, effective_rows;
    double *gradient, *direction, *trial, *trial_gradient;
    float *raw;
    FixedSums sums;
    double *factor, *diagonal, *curvatures; // on rank 0
} Dual;

int64_t dual_state_size(int features) {
    return HEADER + (int64_t)STATE_VECTORS * features;
}

double *dual_theta(double *state) {
    return state + HEADER;
}

void dual_restart(double *state) {
    state[STEPS] = state[REMEMBERED] = state[HESSIAN_AGE] = 0;
}

double dual_bytes(double features, double dense_size) {
    return 8 * (STATE_VECTORS + 12) * features + dense_size * (12 * dense_size + 5200);
}

static double *vector(const Dual *dual, int which) {
    return dual->state + HEADER + (int64_t)which * dual->size;
}

// In one order, which BLAS does not promise between CPUs.
static double inner(const Dual *dual, const double *a, const double *b) {
    double sum = 0;
    for (int k = 0; k < dual->size; k++)
        sum += a[k] * b[k];
    return sum;
}

void dual_ratios(const Design *design, const float *raw, int count, double bound, float *scores,
                 double *ratios) {
    float powers[TILE_ROWS];
    design_scores(design, raw, count, scores);
    for (int i = 0; i < count; i++)
        powers[i] = scores[i] > -80 ? (scores[i] < 80 ? scores[i] : 80) : -80;
    tile_exponentiate(design->tile, powers);
    for (int i = 0; i < count; i++)
        ratios[i] = powers[i] < bound ? powers[i] : bound;
}

// One pass over the rows. Returns the objective.
static double evaluate(Dual *dual, const double *theta, double *gradient) {
    const DualProblem *p = dual->problem;
    const Design *design = p->design;
    const double log_bound = log(p->bound);
    double *extra = dual->sums.values + design->raw_size;
    design_raw_coefficients(design, theta, dual->raw);
    fixed_sums_clear(&dual->sums);
    for (int64_t first = 0, count; first < p->rows.count; first += count) {
        count = tile_load(design->tile, p->rows, first);
        float scores[TILE_ROWS];
        double weights[TILE_ROWS], *ratios = dual->ratios + first, psi = 0, squares = 0,
                                   at_bound = 0;
        dual_ratios(design, dual->raw, (int)count, p->bound, scores, ratios);
        for (int i = 0; i < count; i++)
            weights[i] = p->rows.weights ? p->rows.weights[first + i] * ratios[i] : ratios[i];
#pragma omp simd reduction(+ : psi, squares, at_bound)
        for (int64_t i = 0; i < count; i++) {
            psi +=
                fixed_point(weights[i] * (scores[i] > log_bound ? 1 + scores[i] - log_bound : 1));
            at_bound += fixed_point(ratios[i] < p->bound ? 0 : weights[i]);
            squares += fixed_point(SQUARE_SCALE * square(weights[i]));
        }
        extra[SUM_OF_PSI] += psi;
        extra[SUM_AT_BOUND] += at_bound;
        extra[SUM_OF_SQUARES] += squares;
        design_add_sums(design, (int)count, weights, dual->sums.values);
        fixed_sums_carry(&dual->sums, count);
    }
    fixed_sums_finish(p->comm, &dual->sums);
    design_sums_from_raw(design, dual->sums.values, gradient);
    dual->effective_rows = SQUARE_SCALE * square(gradient[0]) / fmax(extra[SUM_OF_SQUARES], 1e-9);
    double objective = extra[SUM_OF_PSI] / p->total_weight;
    for (int k = 0; k < dual->size; k++) {
        objective += theta[k] * (p->precisions[k] * theta[k] / 2 - p->target[k]);
        gradient[k] = gradient[k] / p->total_weight - p->target[k] + p->precisions[k] * theta[k];
    }
    return objective;
}

// ψ″ is 0 at the bound. A little is left, as the row may come off it.
static void find_curvatures(Dual *dual) {
    const DualProblem *p = dual->problem;
    double total = 0;
    for (int64_t i = 0; i < p->sample.count; i++)
        total += p->sample.weights ? p->sample.weights[i] : 1;
    design_raw_coefficients(p->design, vector(dual, HESSIAN_THETA), dual->raw);
    for (int64_t first = 0, count; first < p->sample.count; first += count) {
        count = tile_load(p->design->tile, p->sample, first);
        float scores[TILE_ROWS];
        double *curvatures = dual->curvatures + first;
        dual_ratios(p->design, dual->raw, (int)count, p->bound, scores, curvatures);
        for (int i = 0; i < count; i++)
            curvatures[i] *= (curvatures[i] < p->bound ? 1 : 0.02) *
                             (p->sample.weights ? p->sample.weights[first + i] : 1) /
                             fmax(total, 1e-300);
    }
}

// The damping stands for rows that the sample lacks, and the jitter outweighs float32 rounding.
static Status factor_hessian(Dual *dual) {
    const DualProblem *p = dual->problem;
    const int64_t order = p->dense_size;
    const double damping = p->is_sample_whole ? 1e-9 : 0.2 / (double)p->sample.count;
    find_curvatures(dual);
    static const double jitters[] = {3e-6, 3e-4, 3e-2};
    for (int attempt = 0; attempt < LENGTH_OF(jitters); attempt++) {
        memset(dual->factor, 0, order * order * sizeof(double));
        memset(dual->diagonal, 0, dual->size * sizeof(double));
        TRY(design_add_gram(p->design, p->sample, dual->curvatures, p->dense_size, dual->factor,
                            dual->diagonal));
        for (int64_t k = 0; k < dual->size; k++) {
            double *entry = k < order ? &dual->factor[k * order + k] : &dual->diagonal[k];
            *entry = *entry * (1 + jitters[attempt]) + p->precisions[k] + damping;
        }
        // A row-major lower triangle is a column-major upper one.
        if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', p->dense_size, dual->factor,
                                p->dense_size) == 0)
            return STATUS_OK;
    }
    return FAIL("the solve under the learned kernel broke down; try --kernel gaussian");
}

static void divide_by_hessian(const Dual *dual, double *values) {
    const DualProblem *p = dual->problem;
    if (p->comm.rank == 0) {
        cholesky_solve(p->dense_size, dual->factor, values);
        for (int k = p->dense_size; k < dual->size; k++)
            values[k] /= dual->diagonal[k];
    }
    comm_broadcast(p->comm, values, dual->size * (int64_t)sizeof(double), 0);
}

// The two-loop recursion. Returns the squared Newton decrement.
static double find_direction(const Dual *dual) {
    const int remembered = (int)dual->state[REMEMBERED],
              oldest = (int)max_i64(0, remembered - HISTORY);
    double alphas[HISTORY] = {0}, *d = dual->direction;
    for (int k = 0; k < dual->size; k++)
        d[k] = -dual->gradient[k];
    for (int i = remembered - 1; i >= oldest; i--) {
        const double *s = vector(dual, MOVES + i % HISTORY),
                     *y = vector(dual, GRADIENT_CHANGES + i % HISTORY);
        alphas[i % HISTORY] = inner(dual, s, d) / inner(dual, s, y);
        for (int k = 0; k < dual->size; k++)
            d[k] -= alphas[i % HISTORY] * y[k];
    }
    divide_by_hessian(dual, d);
    for (int i = oldest; i < remembered; i++) {
        const double *s = vector(dual, MOVES + i % HISTORY),
                     *y = vector(dual, GRADIENT_CHANGES + i % HISTORY);
        const double factor = alphas[i % HISTORY] - inner(dual, y, d) / inner(dual, s, y);
        for (int k = 0; k < dual->size; k++)
            d[k] += factor * s[k];
    }
    return -inner(dual, dual->gradient, d);
}

// Near the solution the objective's rounding hides its fall, so the slope may vouch for a step.
// Returns the step's length, or 0.
static double search_line(Dual *dual, double decrement) {
    const double *theta = vector(dual, THETA);
    double length = 1;
    for (int i = 0; i < MAX_BACKTRACKS; i++) {
        for (int k = 0; k < dual->size; k++)
            dual->trial[k] = theta[k] + length * dual->direction[k];
        const double objective = evaluate(dual, dual->trial, dual->trial_gradient);
        const double slope = inner(dual, dual->trial_gradient, dual->direction),
                     rise = objective - dual->objective;
        if (rise <= -1e-4 * length * decrement || (rise < 1e-6 && slope < decrement / 2)) {
            dual->objective = objective;
            return length;
        }
        const double to_zero_slope = decrement / (decrement + slope);
        length *= to_zero_slope > 0.1 ? fmin(to_zero_slope, 0.6) : 0.2;
    }
    return 0;
}

static void accept_trial(Dual *dual) {
    double *theta = vector(dual, THETA), *move = dual->direction, *change = dual->gradient;
    const size_t bytes = dual->size * sizeof(double);
    for (int k = 0; k < dual->size; k++) {
        move[k] = dual->trial[k] - theta[k];
        change[k] = dual->trial_gradient[k] - change[k];
    }
    if (inner(dual, move, change) > 0) {
        const int slot = (int)dual->state[REMEMBERED]++ % HISTORY;
        memcpy(vector(dual, MOVES + slot), move, bytes);
        memcpy(vector(dual, GRADIENT_CHANGES + slot), change, bytes);
    }
    memcpy(theta, dual->trial, bytes);
    memcpy(dual->gradient, dual->trial_gradient, bytes);
    dual->state[STEPS]++;
    dual->state[HESSIAN_AGE]++;
}

static Status iterate(Dual *dual, QpOutcome *outcome) {
    const DualProblem *p = dual->problem;
    double *state = dual->state;
    dual->objective = evaluate(dual, vector(dual, THETA), dual->gradient);
    for (bool has_factor = false;; has_factor = true) {
        if (state[HESSIAN_AGE] == 0) {
            memcpy(vector(dual, HESSIAN_THETA), vector(dual, THETA), dual->size * sizeof(double));
            state[REMEMBERED] = 0;
        }
        if (state[HESSIAN_AGE] == 0 || !has_factor)
            TRY(comm_agree(p->comm, p->comm.rank == 0 ? factor_hessian(dual) : STATUS_OK));
        const double decrement = find_direction(dual), residual = sqrt(fabs(decrement));
        *outcome = (QpOutcome){residual <= p->tolerance, residual, (int64_t)state[STEPS]};
        if (outcome->converged || outcome->steps >= p->max_steps)
            return STATUS_OK;
        const double length = decrement > 0 ? search_line(dual, decrement) : 0;
        if (length == 0) {
            evaluate(dual, vector(dual, THETA), dual->gradient);
            return STATUS_OK;
        }
        accept_trial(dual);
        const bool is_stale =
            length * residual > LARGE_STEP || state[HESSIAN_AGE] >= STEPS_PER_HESSIAN;
        if (is_stale && (p->dense_size == dual->size || state[HESSIAN_AGE] >= state[STEPS] / 2))
            state[HESSIAN_AGE] = 0;
        if (p->job)
            TRY(job_step(p->job, clip(log(residual) / log(p->tolerance), 0, 1)));
    }
}

// The tolerance leaves the mean weight a little off 1. The rows below the bound make that up.
static void normalise(Dual *dual) {
    const DualProblem *p = dual->problem;
    const double at_bound = dual->sums.values[p->design->raw_size + SUM_AT_BOUND];
    const double factor = (p->total_weight - at_bound) / (dual->sums.values[0] - at_bound);
    if (!(factor > 0 && isfinite(factor)))
        return;
    vector(dual, THETA)[0] += log(factor);
    for (int64_t i = 0; i < p->rows.count; i++)
        dual->ratios[i] =
            dual->ratios[i] < p->bound ? clip(factor * dual->ratios[i], 0, p->bound) : p->bound;
}

Status dual_solve(const DualProblem *problem, double *state, double *ratios, DualOutcome *outcome) {
    const int size = problem->design->size,
              order = problem->comm.rank == 0 ? problem->dense_size : 0;
    SCOPED_ARENA(scratch);
    Dual dual = {.problem = problem,
                 .size = size,
                 .state = state,
                 .ratios = ratios,
                 .gradient = ARENA_ARRAY(&scratch, double, size),
                 .direction = ARENA_ARRAY(&scratch, double, size),
                 .trial = ARENA_ARRAY(&scratch, double, size),
                 .trial_gradient = ARENA_ARRAY(&scratch, double, size),
                 .raw = ARENA_ARRAY(&scratch, float, problem->design->raw_size),
                 .sums = fixed_sums_alloc(&scratch, problem->design->raw_size + EXTRA_SUMS, false),
                 .factor = arena_alloc(&scratch, order, order * sizeof(double)),
                 .diagonal = ARENA_ARRAY(&scratch, double, size),
                 .curvatures = ARENA_ARRAY(&scratch, double, problem->sample.count)};
    TRY(comm_agree(problem->comm, arena_status(&scratch)));
    for (int i = 0; i < HEADER; i++)
        if (!(state[i] >= 0 && state[i] < INT32_MAX))
            return REFUSE("the checkpoint is damaged: a count of steps is out of range");
    TRY(iterate(&dual, &outcome->solve));
    outcome->effective_rows = dual.effective_rows;
    normalise(&dual);
    return STATUS_OK;
}
