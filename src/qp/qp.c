// Sequential minimal optimisation with second-order pair selection. Steps work on a float32 copy of
// the gradient, which is recomputed in float64 between runs; only that one decides convergence.
#include "qp/qp.h"

#include "base/denormals.h"
#include "base/numbers.h"
#include "qp/scans.h"

#include <math.h>
#include <string.h>

// Variable `size` is the slack, max_sum − Σβ; its row and column of K are 0.
struct QpSolver {
    const Scans *scans;
    ScanState state;
    float *gram;
    double *beta, *gradient;
    QpProblem problem;
    // The last arguments and result of qp_multiply, as solves on one K often share their start.
    int known_size;
    double *known_beta, *known_product;
};

static int64_t stride_for(int64_t size) {
    return round_up(size + 1, SCAN_PADDING);
}

double qp_bytes(double capacity) {
    return (4 * capacity + 80) * (capacity + SCAN_PADDING);
}

QpSolver *qp_create_for_isa(Arena *arena, int capacity, Isa isa) {
    const int64_t stride = stride_for(capacity);
    const QpSolver made = {
        .scans = ISA_VARIANT(isa, scans),
        .state = {0, ARENA_ARRAY(arena, float, stride), ARENA_ARRAY(arena, float, stride),
                  ARENA_ARRAY(arena, float, stride), ARENA_ARRAY(arena, float, stride)},
        .gram = ARENA_ARRAY(arena, float, (capacity + 1) * stride),
        .beta = ARENA_ARRAY(arena, double, stride),
        .gradient = ARENA_ARRAY(arena, double, stride),
        .known_beta = ARENA_ARRAY(arena, double, stride),
        .known_product = ARENA_ARRAY(arena, double, stride),
    };
    QpSolver *solver = ARENA_ARRAY(arena, QpSolver, 1);
    if (solver)
        *solver = made;
    return solver;
}

QpSolver *qp_create(Arena *arena, int capacity) {
    return qp_create_for_isa(arena, capacity, isa_chosen());
}

static float *gram_row(const QpSolver *solver, int i) {
    return solver->gram + (int64_t)i * solver->state.count;
}

float *qp_gram(QpSolver *solver, int size, int64_t *stride) {
    *stride = stride_for(size);
    solver->state.count = (int)*stride;
    solver->known_size = 0;
    for (int i = 0; i < size; i++)
        memset(gram_row(solver, i) + size, 0, (*stride - size) * sizeof(float));
    memset(gram_row(solver, size), 0, *stride * sizeof(float));
    return solver->gram;
}

static void multiply(const QpSolver *solver, int size, const double *beta, double *product) {
    memset(product, 0, size * sizeof *product);
    for (int i = 0; i < size;) {
        const float *zeros = gram_row(solver, size), *rows[4] = {zeros, zeros, zeros, zeros};
        double factors[4] = {0};
        for (int found = 0; found < 4 && i < size; i++) {
            if (beta[i] != 0) {
                rows[found] = gram_row(solver, i);
                factors[found++] = beta[i];
            }
        }
        solver->scans->add_four_rows(size, factors, rows, product);
    }
}

void qp_multiply(QpSolver *solver, int size, const double *beta, double *product) {
    const size_t bytes = size * sizeof *beta;
    if (size != solver->known_size || memcmp(beta, solver->known_beta, bytes) != 0) {
        multiply(solver, size, beta, solver->known_product);
        memcpy(solver->known_beta, beta, bytes);
        solver->known_size = size;
    }
    memcpy(product, solver->known_product, bytes);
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
    solver->state.rise_penalty[i] = value < upper_bound(&solver->problem, i) ? 0 : INFINITY;
    solver->state.fall_penalty[i] = value > 0 ? 0 : -INFINITY;
}

static void start(QpSolver *solver, const double *beta) {
    const QpProblem *problem = &solver->problem;
    double sum = 0;
    for (int i = 0; i < solver->state.count; i++) {
        const bool is_weight = i < problem->size;
        set_variable(solver, i, is_weight ? beta[i] : 0);
        solver->state.curvature[i] =
            is_weight ? (float)(gram_row(solver, i)[i] + ridge_of(problem, i)) : 0;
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
        const double rise = gradient[i] + state->rise_penalty[i];
        const double fall = gradient[i] + state->fall_penalty[i];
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

// Moves the best amount of weight from variable j to variable i, and returns it.
static double move_weight(QpSolver *solver, int i, int j) {
    const QpProblem *problem = &solver->problem;
    const ScanState *state = &solver->state;
    const double curvature =
        (double)state->curvature[i] + state->curvature[j] - 2.0 * gram_row(solver, i)[j];
    const double headroom = upper_bound(problem, i) - solver->beta[i];
    double step = ((double)state->gradient[j] - state->gradient[i]) /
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
    Choice riser = scans->move_and_find_riser(state, 0, solver->gram, solver->gram);
    int64_t steps = 0;
    for (; steps < max_steps && isfinite(riser.value); steps++) {
        const float *row = fetch_row(solver, riser.index);
        const Choice faller = scans->find_faller(state, riser, row);
        if (!(faller.value > target))
            break;
        const float *other = fetch_row(solver, faller.index);
        const double step = move_weight(solver, riser.index, faller.index);
        riser = scans->move_and_find_riser(state, (float)step, row, other);
    }
    return steps;
}

QpOutcome qp_solve(QpSolver *solver, const QpProblem *problem, double *beta) {
    SCOPED_FLUSH_DENORMALS;
    solver->problem = *problem;
    start(solver, beta);
    qp_multiply(solver, problem->size, beta, solver->gradient);
    QpOutcome outcome = {.residual = finish_gradient(solver)};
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
        multiply(solver, problem->size, solver->beta, solver->gradient);
        outcome.residual = finish_gradient(solver);
        stalls += steps < allowed && outcome.residual > before / 2;
    }
    outcome.converged = outcome.residual <= problem->tolerance;
    memcpy(beta, solver->beta, problem->size * sizeof *beta);
    return outcome;
}
