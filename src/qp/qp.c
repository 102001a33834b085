// Sequential minimal optimisation with second-order pair selection. Steps work on a float32 copy of
// the gradient, which is recomputed in float64 between runs; only that one decides convergence.
#include "qp/qp.h"

#include "base/denormals.h"
#include "base/isa.h"
#include "base/numbers.h"
#include "qp/scans.h"

#include <math.h>
#include <string.h>

// Steps go past the pair's own minimum, as in successive over-relaxation, which saves a quarter of
// them. Anything below 2 still descends.
static const double OVERSHOOT = 1.35;

// A product Kβ, which is dear because it reads all of K from memory.
typedef struct {
    int size;
    bool is_rough;
    double *beta, *product;
} CachedProduct;

// Variable `size` is the slack, max_sum − Σβ; its row and column of K are 0.
struct QpSolver {
    const Scans *scans;
    ScanState state;
    float *gram, *curvature; // Kᵢᵢ + λ
    double *beta, *gradient;
    QpProblem problem;
    // Solves on one K often share their start, or start where the last one ended.
    CachedProduct at_start, at_end;
};

static int64_t stride_for(int64_t size) {
    return round_up(size + 1, SCAN_PADDING);
}

double qp_bytes(double capacity) {
    return (4 * capacity + 96) * (capacity + SCAN_PADDING);
}

QpSolver *qp_create(Arena *arena, int capacity) {
    const Isa isa = isa_chosen();
    const int64_t stride = stride_for(capacity);
    const QpSolver made = {
        .scans = ISA_VARIANT(isa, scans),
        .state = {.gradient = ARENA_ARRAY(arena, float, stride),
                  .rise_penalty = ARENA_ARRAY(arena, float, stride),
                  .fall_curvature = ARENA_ARRAY(arena, float, stride)},
        .curvature = ARENA_ARRAY(arena, float, stride),
        .gram = ARENA_ARRAY(arena, float, (capacity + 1) * stride),
        .beta = ARENA_ARRAY(arena, double, stride),
        .gradient = ARENA_ARRAY(arena, double, stride),
        .at_start = {.beta = ARENA_ARRAY(arena, double, stride),
                     .product = ARENA_ARRAY(arena, double, stride)},
        .at_end = {.beta = ARENA_ARRAY(arena, double, stride),
                   .product = ARENA_ARRAY(arena, double, stride)},
    };
    QpSolver *solver = ARENA_ARRAY(arena, QpSolver, 1);
    if (solver)
        *solver = made;
    return solver;
}

static float *gram_row(const QpSolver *solver, int i) {
    return solver->gram + (int64_t)i * solver->state.count;
}

float *qp_gram(QpSolver *solver, int size, int64_t *stride) {
    *stride = stride_for(size);
    solver->state.count = (int)*stride;
    solver->at_start.size = solver->at_end.size = 0;
    for (int i = 0; i < size; i++)
        memset(gram_row(solver, i) + size, 0, (*stride - size) * sizeof(float));
    memset(gram_row(solver, size), 0, *stride * sizeof(float));
    return solver->gram;
}

static void multiply(const QpSolver *solver, int size, const double *beta, CachedProduct *cached) {
    cached->size = size, cached->is_rough = false;
    memcpy(cached->beta, beta, size * sizeof *beta);
    memset(cached->product, 0, size * sizeof *beta);
    for (int i = 0; i < size;) {
        const float *zeros = gram_row(solver, size), *rows[4] = {zeros, zeros, zeros, zeros};
        double factors[4] = {0};
        for (int found = 0; found < 4 && i < size; i++) {
            if (beta[i] != 0) {
                rows[found] = gram_row(solver, i);
                factors[found++] = beta[i];
            }
        }
        solver->scans->add_four_rows(size, factors, rows, cached->product);
    }
}

static bool is_for(const CachedProduct *cached, int size, const double *beta) {
    return cached->size == size && memcmp(beta, cached->beta, size * sizeof *beta) == 0;
}

static const CachedProduct *find_product(QpSolver *solver, int size, const double *beta,
                                         bool may_be_rough) {
    if (is_for(&solver->at_start, size, beta) && (may_be_rough || !solver->at_start.is_rough))
        return &solver->at_start;
    if (is_for(&solver->at_end, size, beta))
        return &solver->at_end;
    multiply(solver, size, beta, &solver->at_start);
    return &solver->at_start;
}

void qp_multiply(QpSolver *solver, int size, const double *beta, double *product) {
    memcpy(product, find_product(solver, size, beta, false)->product, size * sizeof *beta);
}

double *qp_row_sums(QpSolver *solver, int size) {
    CachedProduct *cached = &solver->at_start;
    cached->size = size, cached->is_rough = true;
    for (int i = 0; i < size; i++)
        cached->beta[i] = 1, cached->product[i] = 0;
    return cached->product;
}

static double base_of(const QpProblem *problem, int i) {
    return problem->base ? problem->base[i] : 1;
}

// The ridge's second derivative.
static double ridge_of(const QpProblem *problem, int i) {
    return i < problem->size && base_of(problem, i) > 0 ? problem->ridge / base_of(problem, i) : 0;
}

static double upper_bound(const QpProblem *problem, int i) {
    return i < problem->size    ? problem->bound * base_of(problem, i)
           : i == problem->size ? problem->max_sum - problem->min_sum
                                : 0;
}

static void set_variable(QpSolver *solver, int i, double value) {
    solver->beta[i] = value;
    solver->state.rise_penalty[i] = value < upper_bound(&solver->problem, i) ? 0 : -INFINITY;
    solver->state.fall_curvature[i] = value > 0 ? solver->curvature[i] / 2 : INFINITY;
}

static void start(QpSolver *solver, const double *beta) {
    const QpProblem *problem = &solver->problem;
    double sum = 0;
    for (int i = 0; i < solver->state.count; i++) {
        const bool is_weight = i < problem->size;
        solver->curvature[i] =
            is_weight ? (float)(gram_row(solver, i)[i] + ridge_of(problem, i)) : 0;
        set_variable(solver, i, is_weight ? beta[i] : 0);
        solver->gradient[i] = 0;
        sum += solver->beta[i];
    }
    // A sum that is on an edge of the band but for rounding is on it.
    const double room = upper_bound(problem, problem->size), slack = problem->max_sum - sum;
    const double rounding = 1e-12 * fabs(problem->max_sum);
    set_variable(solver, problem->size,
                 slack < rounding          ? 0
                 : slack > room - rounding ? room
                                           : slack);
}

// Turns Kβ, in solver->gradient, into the gradient. Returns the KKT residual.
static double finish_gradient(QpSolver *solver) {
    const QpProblem *problem = &solver->problem;
    const ScanState *state = &solver->state;
    double *gradient = solver->gradient, lowest = INFINITY, highest = -INFINITY;
    for (int i = 0; i < problem->size; i++)
        gradient[i] += ridge_gradient(problem->ridge, solver->beta[i], base_of(problem, i)) -
                       problem->kappa[i];
    for (int i = 0; i <= problem->size; i++) {
        // With fmin and fmax here, gcc 12 for aarch64 crashes.
        const double rise = gradient[i] - state->rise_penalty[i];
        const double fall = solver->beta[i] > 0 ? gradient[i] : -INFINITY;
        lowest = rise < lowest ? rise : lowest;
        highest = fall > highest ? fall : highest;
    }
    if (highest <= lowest)
        return 0;
    // Only differences matter, and near 0 they keep the most digits.
    for (int i = 0; i < state->count; i++)
        state->gradient[i] = (float)(gradient[i] - (lowest + highest) / 2);
    return highest - lowest;
}

// Moves weight from variable j to variable i, and returns the amount.
static double move_weight(QpSolver *solver, int i, int j) {
    const QpProblem *problem = &solver->problem;
    const ScanState *state = &solver->state;
    const double curvature =
        (double)solver->curvature[i] + solver->curvature[j] - 2.0 * gram_row(solver, i)[j];
    const double headroom = upper_bound(problem, i) - solver->beta[i];
    double step = OVERSHOOT * ((double)state->gradient[j] - state->gradient[i]) /
                  (curvature > MIN_CURVATURE ? curvature : MIN_CURVATURE);
    step = clip(clip(step, 0, headroom), 0, solver->beta[j]);
    set_variable(solver, i, step == headroom ? upper_bound(problem, i) : solver->beta[i] + step);
    set_variable(solver, j, solver->beta[j] - step);
    state->gradient[i] += (float)(ridge_of(problem, i) * step);
    state->gradient[j] -= (float)(ridge_of(problem, j) * step);
    return step;
}

// The CPU's own prefetcher takes most of a row to reach full speed.
static const float *fetch_row(const QpSolver *solver, int i) {
    enum { FLOATS_AHEAD = 2048, FLOATS_IN_LINE = 16, TO_LEVEL_2 = 2 };
    const float *row = gram_row(solver, i);
    for (int j = 0; j < solver->state.count && j < FLOATS_AHEAD; j += FLOATS_IN_LINE)
        __builtin_prefetch(row + j, 0, TO_LEVEL_2);
    return row;
}

// Returns the number of steps.
static int64_t descend(QpSolver *solver, double target, int64_t max_steps) {
    const Scans *scans = solver->scans;
    const ScanState *state = &solver->state;
    Extremum riser = scans->move_and_find_riser(state, 0, solver->gram, solver->gram);
    int64_t steps = 0;
    for (; steps < max_steps && isfinite(riser.value); steps++) {
        const float *row = fetch_row(solver, riser.index);
        const int faller = scans->find_faller(state, (float)(riser.value + target), row,
                                              solver->curvature[riser.index] / 2);
        if (faller < 0)
            break;
        const float *other = fetch_row(solver, faller);
        const double step = move_weight(solver, riser.index, faller);
        riser = scans->move_and_find_riser(state, (float)step, row, other);
    }
    return steps;
}

static double check_solution(QpSolver *solver) {
    const int size = solver->problem.size;
    multiply(solver, size, solver->beta, &solver->at_end);
    memcpy(solver->gradient, solver->at_end.product, size * sizeof(double));
    return finish_gradient(solver);
}

QpOutcome qp_solve(QpSolver *solver, const QpProblem *problem, double *beta) {
    SCOPED_FLUSH_DENORMALS;
    solver->problem = *problem;
    start(solver, beta);
    const CachedProduct *cached = find_product(solver, problem->size, beta, true);
    memcpy(solver->gradient, cached->product, problem->size * sizeof *beta);
    QpOutcome outcome = {.residual = finish_gradient(solver)};
    if (cached->is_rough && outcome.residual <= problem->tolerance)
        outcome.residual = check_solution(solver);
    for (int stalls = 0; outcome.residual > problem->tolerance && stalls < 3 &&
                         outcome.steps < problem->max_steps;) {
        // A float32 gradient can follow a fall of about six digits.
        const double before = outcome.residual;
        const double target = fmax(0.9 * problem->tolerance, 1e-6 * before);
        // Rounding also builds up with each step, so a run is cut short before that can mislead it.
        const int64_t allowed =
            min_i64(problem->max_steps - outcome.steps, 1000 + 10 * (int64_t)problem->size);
        const int64_t steps = descend(solver, target, allowed);
        outcome.steps += steps;
        outcome.residual = check_solution(solver);
        stalls += steps < allowed && outcome.residual > before / 2;
    }
    outcome.converged = outcome.residual <= problem->tolerance;
    memcpy(beta, solver->beta, problem->size * sizeof *beta);
    return outcome;
}
