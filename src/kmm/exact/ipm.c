// Mehrotra's predictor and corrector, with Gondzio's further correctors, on
//
//     minimise ½ βᵀ(K + Λ)β − (κ + λ)ᵀβ   subject to 0 ≤ β ≤ Bw,  Σβ − t = min_sum,  0 ≤ t ≤ band
//
// Λ is diag(λ/w). Variable n is t; an equality has none. Only the matrices are distributed: every
// rank does the same arithmetic on whole vectors.
#include "kmm/exact/ipm.h"

#include "base/denormals.h"
#include "comm/rows.h"

#include <math.h>
#include <string.h>

enum { MAX_STEPS = 100, MAX_CORRECTORS = 3, MAX_SHIFTS = 8 };
static const double MIN_BASE = 1e-10;

// A point, or a direction. Constraint i is the lower bound of variable i, and constraint
// `variables` + i its upper bound; so the first gaps are the variables themselves. All lie in one
// array, which starts at `gaps`.
typedef struct {
    double *gaps, *duals;
    double *multiplier; // of the sum
} Iterate;

typedef struct {
    const IpmSolver *solver;
    const QpProblem *problem;
    int n, variables, constraints;
    double bound, min_sum, band;
    double *kappa, *base;
    Iterate point, direction, trial;
    double *gradient, *curvature; // [variables]; the curvature is the barrier's
    double *solved_ones;          // (K + Λ + curvature)⁻¹ 1
    double *changes;              // [constraints] wanted in each product gap × dual
    double *rounded;              // [variables] the point, moved onto its active bounds
} Ipm;

static double sum_of(const double *values, int count) {
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

static int iterate_length(const Ipm *ipm) {
    return 2 * ipm->constraints + 1;
}

static Iterate iterate_alloc(Arena *arena, const Ipm *ipm) {
    double *values = ARENA_ARRAY(arena, double, iterate_length(ipm));
    return values ? (Iterate){values, values + ipm->constraints, values + 2 * ipm->constraints}
                  : (Iterate){0};
}

static Ipm ipm_make(Arena *arena, const IpmSolver *solver, const QpProblem *problem) {
    const int n = solver->grid.order;
    Ipm ipm = {.solver = solver, .problem = problem, .n = n};
    // Limits that can never be reached are brought nearer, so that all gaps are of a like size.
    ipm.bound = fmin(problem->bound, 2 * problem->max_sum);
    ipm.min_sum = fmax(problem->min_sum, -n);
    ipm.band = fmin(problem->max_sum, 2 * n * ipm.bound) - ipm.min_sum;
    ipm.variables = n + (ipm.band > 0);
    ipm.constraints = 2 * ipm.variables;
    ipm.point = iterate_alloc(arena, &ipm);
    ipm.direction = iterate_alloc(arena, &ipm);
    ipm.trial = iterate_alloc(arena, &ipm);
    ipm.changes = ARENA_ARRAY(arena, double, ipm.constraints);
    double **vectors[] = {&ipm.kappa,     &ipm.base,        &ipm.gradient,
                          &ipm.curvature, &ipm.solved_ones, &ipm.rounded};
    for (int i = 0; i < LENGTH_OF(vectors); i++)
        *vectors[i] = ARENA_ARRAY(arena, double, n + 1);
    return ipm;
}

static double upper_limit(const Ipm *ipm, int variable) {
    return variable < ipm->n
               ? fmin(ipm->problem->bound * ipm->base[variable], 2 * ipm->problem->max_sum)
               : ipm->band;
}

// Σβ − t
static double net_sum(const Ipm *ipm, const double *x) {
    return sum_of(x, ipm->n) - (ipm->band > 0 ? x[ipm->n] : 0);
}

static void find_gradient(const Ipm *ipm, const double *beta) {
    grid_multiply(&ipm->solver->grid, ipm->solver->gram, beta, ipm->gradient);
    for (int i = 0; i < ipm->n; i++)
        ipm->gradient[i] +=
            ridge_gradient(ipm->problem->ridge, beta[i], ipm->base[i]) - ipm->kappa[i];
}

// The rows' own weights, scaled to be feasible, with every product gap × dual the same. False if
// the constraints leave no room, when those weights are the answer.
static bool start(const Ipm *ipm) {
    const int n = ipm->n;
    const double min = fmax(ipm->min_sum / n, 0);
    const double max = fmin((ipm->min_sum + ipm->band) / n, ipm->bound);
    const double weight = fmin((min + fmin(max, min + 2)) / 2, ipm->bound);
    double *gaps = ipm->point.gaps;
    for (int i = 0; i < ipm->variables; i++) {
        gaps[i] = ipm->rounded[i] = i < n ? weight * ipm->base[i] : (weight - ipm->min_sum / n) * n;
        gaps[ipm->variables + i] = upper_limit(ipm, i) - gaps[i];
    }
    if (weight > ipm->bound * (1 - 1e-14) || ipm->band < 0)
        return false;
    find_gradient(ipm, gaps);
    const double mean = sum_of(ipm->gradient, n) / n;
    double spread = 0;
    for (int i = 0; i < n; i++)
        spread += fabs(ipm->gradient[i] - mean) / n;
    const double product = (spread + 1e-6) * fmin(weight, ipm->bound - weight);
    for (int c = 0; c < ipm->constraints; c++)
        ipm->point.duals[c] = product / gaps[c];
    *ipm->point.multiplier = -mean;
    return true;
}

// Spreads the excess of the sum over the variables that are off their bounds, in proportion to
// their room. False if they cannot take it.
static bool restore_sum(const Ipm *ipm, double *x) {
    const double excess = net_sum(ipm, x) - ipm->min_sum;
    double room = 0;
    for (int i = 0; i < ipm->variables; i++)
        room += fmin(x[i], upper_limit(ipm, i) - x[i]);
    if (fabs(excess) >= room)
        return fabs(excess) <= 1e-14 * ipm->n;
    for (int i = 0; i < ipm->variables; i++)
        x[i] -= (i < ipm->n ? 1 : -1) * excess / room * fmin(x[i], upper_limit(ipm, i) - x[i]);
    return true;
}

// Sets `rounded` to a feasible point, and returns its KKT residual. A bound counts as active when
// its gap is smaller than the move that its dual asks for.
static double round_point(const Ipm *ipm) {
    const double *gaps = ipm->point.gaps, *duals = ipm->point.duals;

    double *x = ipm->rounded;
    for (int i = 0, upper = ipm->variables; i < ipm->variables; i++, upper++) {
        const int nearer = gaps[i] < gaps[upper] ? i : upper;
        const double limit = upper_limit(ipm, i);
        const double stiffness = ipm->solver->peak + ipm->problem->ridge / ipm->base[i];
        const bool is_active = stiffness * gaps[nearer] < duals[nearer];
        x[i] = !is_active ? fmin(gaps[i], limit) : nearer == i ? 0 : limit;
    }
    if (!restore_sum(ipm, x))
        for (int i = 0; i < ipm->variables; i++)
            x[i] = fmin(gaps[i], upper_limit(ipm, i));
    find_gradient(ipm, x);
    double highest = -INFINITY, lowest = INFINITY;
    for (int i = 0; i < ipm->variables; i++) {
        // A rise in t takes weight from the slack, whose gradient is 0.
        const bool is_above = x[i] > 0, is_below = x[i] < upper_limit(ipm, i);
        if (i < ipm->n ? is_above : is_below)
            highest = fmax(highest, ipm->gradient[i]);
        if (i < ipm->n ? is_below : is_above)
            lowest = fmin(lowest, ipm->gradient[i]);
    }
    const bool is_sound = isfinite(sum_of(ipm->gradient, ipm->n));
    return comm_max(ipm->solver->grid.comm, is_sound ? fmax(highest - lowest, 0) : INFINITY);
}

static void load_factor(const Ipm *ipm, double shift) {
    const Grid *grid = &ipm->solver->grid;
    for (int j = 0; j < grid->columns.count; j++) {
        const int column = axis_global(grid->columns, j);
        const int first = axis_count_below(grid->rows, column);
        const int64_t cell = first + (int64_t)j * grid->stride;
        memcpy(ipm->solver->factor + cell, ipm->solver->gram + cell,
               (grid->rows.count - first) * sizeof(double));
        if (first < grid->rows.count && axis_global(grid->rows, first) == column)
            ipm->solver->factor[cell] +=
                ipm->problem->ridge / ipm->base[column] + ipm->curvature[column] + shift;
    }
}

// K is singular when rows repeat, so its diagonal is raised a little, and more if that fails. The
// residuals leave the shift out: it slows the steps, but does not move the solution.
static bool factor_newton_matrix(const Ipm *ipm) {
    const double *gaps = ipm->point.gaps, *duals = ipm->point.duals;
    for (int i = 0, upper = ipm->variables; i < ipm->variables; i++, upper++)
        ipm->curvature[i] = duals[i] / gaps[i] + duals[upper] / gaps[upper];
    for (int attempt = 0; attempt < MAX_SHIFTS; attempt++) {
        load_factor(ipm, 1e-14 * ipm->n * ipm->solver->peak * pow(30, attempt));
        if (grid_factor(&ipm->solver->grid, ipm->solver->factor))
            return true;
    }
    return false;
}

// The Newton direction that clears the residuals and makes the wanted changes to the products.
static void find_direction(const Ipm *ipm, Iterate direction) {
    const int n = ipm->n, variables = ipm->variables;
    const double *gaps = ipm->point.gaps, *duals = ipm->point.duals, *changes = ipm->changes;
    double *move = direction.gaps;
    for (int i = 0, upper = variables; i < variables; i++, upper++)
        move[i] = duals[i] + changes[i] / gaps[i] - duals[upper] - changes[upper] / gaps[upper] -
                  ipm->gradient[i] - (i < n ? 1 : -1) * *ipm->point.multiplier;
    grid_solve(&ipm->solver->grid, ipm->solver->factor, move);
    if (variables > n)
        move[n] /= ipm->curvature[n];
    const double *ones = ipm->solved_ones;
    const double excess = net_sum(ipm, gaps) - ipm->min_sum;
    *direction.multiplier = (excess + net_sum(ipm, move)) / net_sum(ipm, ones);
    for (int i = 0; i < variables; i++)
        move[i] -= *direction.multiplier * ones[i];
    // Inside the band t has almost no curvature, and that difference is mostly rounding.
    if (variables > n && -ones[n] > sum_of(ones, n))
        move[n] = excess + sum_of(move, n);
    for (int i = 0; i < variables; i++)
        move[variables + i] = -move[i];
    for (int c = 0; c < ipm->constraints; c++)
        direction.duals[c] = (changes[c] - duals[c] * move[c]) / gaps[c];
}

// Up to 1, the longest step that leaves no gap or dual negative.
static double max_step(const Ipm *ipm, Iterate direction) {
    double step = 1;
    for (int i = 0; i < 2 * ipm->constraints; i++)
        if (ipm->point.gaps[i] + step * direction.gaps[i] < 0)
            step = -ipm->point.gaps[i] / direction.gaps[i];
    return comm_min(ipm->solver->grid.comm, step);
}

static double product_after(const Ipm *ipm, double step, int c) {
    return (ipm->point.gaps[c] + step * ipm->direction.gaps[c]) *
           (ipm->point.duals[c] + step * ipm->direction.duals[c]);
}

static double mean_product_after(const Ipm *ipm, double step) {
    double sum = 0;
    for (int c = 0; c < ipm->constraints; c++)
        sum += product_after(ipm, step, c);
    return sum / ipm->constraints;
}

// Pulls toward the target the products that would block a longer step, while that helps. A
// corrector costs one solve, which is little beside the factorisation. Returns the step length.
static double add_correctors(Ipm *ipm, double target) {
    double step = max_step(ipm, ipm->direction);
    for (int corrector = 0; corrector < MAX_CORRECTORS && step < 0.9; corrector++) {
        for (int c = 0; c < ipm->constraints; c++) {
            const double product = product_after(ipm, fmin(step + 0.3, 1), c);
            ipm->changes[c] +=
                fmax(clip(product, target / 10, target * 10) - product, -target * 10);
        }
        find_direction(ipm, ipm->trial);
        const double trial_step = max_step(ipm, ipm->trial);
        if (trial_step < step + 0.01)
            break;
        memcpy(ipm->direction.gaps, ipm->trial.gaps, iterate_length(ipm) * sizeof(double));
        step = trial_step;
    }
    return step;
}

// False when rounding has left nothing to gain.
static bool take_step(Ipm *ipm) {
    SCOPED_FLUSH_DENORMALS;
    const double mean_product = mean_product_after(ipm, 0);
    if (comm_any(ipm->solver->grid.comm, !(mean_product > 1e-40)) || !factor_newton_matrix(ipm))
        return false;
    find_gradient(ipm, ipm->point.gaps);
    for (int i = 0; i < ipm->variables; i++)
        ipm->solved_ones[i] = i < ipm->n ? 1 : -1 / ipm->curvature[i];
    grid_solve(&ipm->solver->grid, ipm->solver->factor, ipm->solved_ones);

    for (int c = 0; c < ipm->constraints; c++)
        ipm->changes[c] = -product_after(ipm, 0, c);
    find_direction(ipm, ipm->direction);
    const double predicted = mean_product_after(ipm, max_step(ipm, ipm->direction));
    const double target = mean_product * pow(clip(predicted / mean_product, 0.01, 1), 3);
    for (int c = 0; c < ipm->constraints; c++)
        ipm->changes[c] += target - ipm->direction.gaps[c] * ipm->direction.duals[c];
    find_direction(ipm, ipm->direction);

    const double step = 0.995 * add_correctors(ipm, target);
    for (int i = 0; i < iterate_length(ipm); i++)
        ipm->point.gaps[i] += step * ipm->direction.gaps[i];
    return true;
}

static Status iterate(Job *job, Ipm *ipm, double from, double span, QpOutcome *outcome) {
    const QpProblem *problem = ipm->problem;
    SCOPED_STATE(state, job);
    TRY(job_keep_cursor(job, "ipm/steps", MAX_STEPS, &outcome->steps));
    TRY(job_keep(job, "ipm/point", VALUE_DOUBLE, iterate_length(ipm), ipm->point.gaps));
    const int64_t max_steps = min_i64(problem->max_steps, MAX_STEPS);
    for (;;) {
        outcome->residual = round_point(ipm);
        outcome->converged = outcome->residual <= problem->tolerance;
        if (outcome->converged || outcome->steps >= max_steps || !take_step(ipm))
            return STATUS_OK;
        outcome->steps++;
        // Most solves take 8 to 20 steps.
        TRY(job_step(job, from + span * tanh((double)outcome->steps / 14)));
    }
}

Status ipm_solve(Job *job, const IpmSolver *solver, const QpProblem *problem, double from,
                 double span, double *beta, QpOutcome *outcome) {
    SCOPED_ARENA(scratch);
    Ipm ipm = ipm_make(&scratch, solver, problem);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    const RowRange rows = range_of_rank(job->comm, ipm.n);
    const RowSource kappa = {.rows = rows, .row_bytes = sizeof(double), .data = problem->kappa};
    TRY(rows_gather_range(job->comm, kappa, 0, ipm.n, ipm.kappa));
    if (problem->base)
        TRY(rows_gather_range(
            job->comm,
            (RowSource){.rows = rows, .row_bytes = sizeof(double), .data = problem->base}, 0, ipm.n,
            ipm.base));
    // An interior point needs room between a variable's bounds.
    for (int i = 0; i <= ipm.n; i++)
        ipm.base[i] = problem->base && i < ipm.n ? fmax(ipm.base[i], MIN_BASE) : 1;
    *outcome = (QpOutcome){.converged = !start(&ipm)};
    if (!outcome->converged)
        TRY(iterate(job, &ipm, from, span, outcome));
    for (int64_t i = 0; i < rows.count; i++)
        beta[i] = fmin(ipm.rounded[rows.first + i],
                       problem->bound * (problem->base ? problem->base[i] : 1));
    return STATUS_OK;
}
