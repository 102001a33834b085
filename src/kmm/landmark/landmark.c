// The landmark method. Under the Nyström kernel the weights are β_i = w_i clip(a_i·θ, 0, B), with
// a_i = (k(Z, x_i), 1) and θ = (α, c). θ minimises the dual, whose gradient is
//
//     Σ β_i a_i + λ (K_zz α, 0) − b,   b = (n · test mean of k(Z, ·), the sum that β must have)
//
// That is piecewise linear, so Newton's method ends once no row changes side. While Σβ is inside
// its band, c stays 1.
#include "kmm/landmark/passes.h"

#include "comm/cholesky.h"

#include <cblas.h>

#include <string.h>

enum { DEFAULT_LANDMARKS = 512, DEFAULT_NEWTON_STEPS = 200 };
static const double DEFAULT_TOLERANCE = 1e-4;

typedef struct {
    int64_t next_test_slice, steps;
    int64_t edge; // of the band, where Σβ is held: −1, +1, or 0 for neither
} Counters;

typedef struct {
    const Task *task;
    const Landmarks *landmarks;
    LandmarkPasses *passes;
    KmmLimits limits;
    int size;
    Counters counters;
    RowSums row_sums;
    double *theta, *test_sum, *unclipped;
    double *gradient, *direction, *hessian, *changes;
} Dual;

static Status prepare(const Task *task, const Landmarks *landmarks, Arena *arena, Dual *dual) {
    const RowRange own = task->train->rows;
    const int64_t size = landmarks->count + 1;
    *dual = (Dual){
        .task = task,
        .landmarks = landmarks,
        .limits = kmm_limits(task->plan, own.total),
        .size = (int)size,
        .row_sums = {ARENA_ARRAY(arena, double, (size + 1) * size),
                     ARENA_ARRAY(arena, uint8_t, own.count)},
        .theta = ARENA_ARRAY(arena, double, size),
        .test_sum = ARENA_ARRAY(arena, double, size),
        .unclipped = ARENA_ARRAY(arena, double, own.count),
        .gradient = ARENA_ARRAY(arena, double, size),
        .direction = ARENA_ARRAY(arena, double, size),
        .hessian = ARENA_ARRAY(arena, double, (size * size)),
        .changes = ARENA_ARRAY(arena, double, own.count),
    };
    TRY(landmark_passes_create(task, landmarks, arena, &dual->passes));
    dual->counters.edge = dual->limits.min_sum == dual->limits.max_sum;
    dual->theta[size - 1] = 1;
    for (int64_t i = 0; i < own.count; i++)
        dual->unclipped[i] = 1;

    Job *job = task->job;
    TRY(JOB_KEEP_STRUCT(job, "landmark/counters", VALUE_INT64, &dual->counters));
    const Counters c = dual->counters;
    TRY(job_check_state(job, "landmark/counters",
                        cursor_is_sound(c.steps, JOB_MAX_COUNT) && c.edge >= -1 && c.edge <= 1));
    TRY(job_keep(job, "landmark/theta", VALUE_DOUBLE, size, dual->theta));
    TRY(job_keep(job, "landmark/test_sum", VALUE_DOUBLE, size, dual->test_sum));
    TRY(job_keep(job, "landmark/row_sums", VALUE_DOUBLE, (size + 1) * size, dual->row_sums.values));
    TRY(job_keep_rows(job, "landmark/counted", VALUE_UINT8, own.total, 1, dual->row_sums.counted));
    return job_keep_rows(job, "landmark/unclipped", VALUE_DOUBLE, own.total, 1, dual->unclipped);
}

// Returns Σβ.
static double compute_gradient(Dual *dual) {
    const KmmPlan *plan = dual->task->plan;
    const int size = dual->size, r = size - 1;
    const double *free_sums = dual->row_sums.values, *bound_sums = free_sums + (int64_t)size * size;
    double *gradient = dual->gradient;
    cblas_dsymv(CblasRowMajor, CblasLower, size, 1, free_sums, size, dual->theta, 1, 0, gradient,
                1);
    cblas_daxpy(size, plan->bound, bound_sums, 1, gradient, 1);
    cblas_dsymv(CblasRowMajor, CblasLower, r, plan->ridge, dual->landmarks->gram, r, dual->theta, 1,
                1, gradient, 1);
    cblas_daxpy(r, -(double)plan->n_train / (double)plan->n_test, dual->test_sum, 1, gradient, 1);
    const double sum = gradient[r];
    const int64_t edge = dual->counters.edge;
    gradient[r] = edge == 0 ? 0 : sum - (edge > 0 ? dual->limits.max_sum : dual->limits.min_sum);
    comm_broadcast(dual->task->comm, gradient, size * (int64_t)sizeof(double), 0);
    return comm_max(dual->task->comm, sum);
}

static void fill_hessian(Dual *dual, double damping) {
    const int64_t size = dual->size, r = size - 1;
    const double *free_sums = dual->row_sums.values;
    double trace = 1;
    for (int64_t i = 0; i < size; i++) {
        for (int64_t j = 0; j <= i; j++) {
            double value = free_sums[i * size + j];
            if (i < r)
                value += dual->task->plan->ridge * dual->landmarks->gram[i * r + j];
            else if (dual->counters.edge == 0)
                value = i == j;
            dual->hessian[i * size + j] = value;
        }
        trace += dual->hessian[i * size + i];
    }
    for (int64_t i = 0; i < size; i++)
        dual->hessian[i * size + i] += damping * trace;
}

// Damping changes the steps but not the solution; it grows until it outweighs the sums' rounding.
static Status find_direction(Dual *dual) {
    bool is_definite = false;
    for (int digits = 15; digits > 0 && !is_definite; digits -= 2) {
        fill_hessian(dual, pow(10, -digits));
        TRY(cholesky_factor(dual->task->comm, dual->size, dual->hessian, &is_definite));
    }
    if (!is_definite)
        return FAIL("the landmark solve broke down; raise --ridge");
    for (int i = 0; i < dual->size; i++)
        dual->direction[i] = -dual->gradient[i];
    cholesky_solve(dual->size, dual->hessian, dual->direction);
    comm_broadcast(dual->task->comm, dual->direction, dual->size * (int64_t)sizeof(double), 0);
    return STATUS_OK;
}

// The rows' part of the dual's first and second derivatives at `length` along the direction.
static void derivatives_along(const Dual *dual, double length, double derivatives[2]) {
    const double bound = dual->task->plan->bound;
    derivatives[0] = derivatives[1] = 0;
    for (int64_t i = 0; i < dual->task->train->rows.count; i++) {
        const double change = dual->changes[i], moved = dual->unclipped[i] + length * change;
        const double base = row_weight(dual->task->train, i);
        derivatives[0] +=
            base * (clip(moved, 0, bound) - clip(dual->unclipped[i], 0, bound)) * change;
        derivatives[1] += row_side(moved, bound) == ROW_FREE ? base * square(change) : 0;
    }
    comm_reduce_all(dual->task->comm, derivatives, 2, MPI_DOUBLE, MPI_SUM);
}

// The minimum along the direction, up to a full step, by Newton's method inside a bracket.
static double search_line(Dual *dual, double decrement) {
    const int r = dual->size - 1;
    double *curved = dual->hessian;
    cblas_dsymv(CblasRowMajor, CblasLower, r, dual->task->plan->ridge, dual->landmarks->gram, r,
                dual->direction, 1, 0, curved, 1);
    const double curvature =
        comm_max(dual->task->comm, cblas_ddot(r, curved, 1, dual->direction, 1));
    double low = 0, high = 1, length = 1, rows[2];
    for (int i = 0; i < 100; i++) {
        derivatives_along(dual, length, rows);
        const double slope = rows[0] + length * curvature - decrement;
        if (fabs(slope) <= 1e-3 * decrement || (length == 1 && slope < 0))
            break;
        *(slope < 0 ? &low : &high) = length;
        length -= slope / (rows[1] + curvature);
        length = length > low && length < high ? length : (low + high) / 2;
    }
    return length;
}

static Status take_step(Dual *dual, double decrement) {
    TRY(landmark_products(dual->passes, dual->counters.steps, dual->direction, dual->changes));
    const double length = search_line(dual, decrement);
    for (int i = 0; i < dual->size; i++)
        dual->theta[i] += length * dual->direction[i];
    for (int64_t i = 0; i < dual->task->train->rows.count; i++)
        dual->unclipped[i] += length * dual->changes[i];
    dual->counters.steps++;
    return STATUS_OK;
}

// The residual is the Newton decrement for each row, which bounds the root mean square change that
// another step would make to the free weights.
static Status minimise(Dual *dual, KmmOutcome *outcome) {
    const KmmPlan *plan = dual->task->plan;
    const int64_t max_steps = plan->max_steps ? plan->max_steps : DEFAULT_NEWTON_STEPS;
    for (;;) {
        TRY(landmark_update_row_sums(dual->passes, dual->counters.steps, dual->unclipped,
                                     dual->row_sums));
        const double sum = compute_gradient(dual);
        TRY(find_direction(dual));
        const double decrement = comm_max(
            dual->task->comm, -cblas_ddot(dual->size, dual->gradient, 1, dual->direction, 1));
        outcome->residual = sqrt(fabs(decrement) / (double)plan->n_train);
        const bool is_solved = outcome->residual <= plan->tolerance;
        const int edge = (sum > dual->limits.max_sum) - (sum < dual->limits.min_sum);
        if (is_solved && dual->counters.edge == 0 && edge != 0) {
            dual->counters.edge = edge;
        } else if (is_solved || dual->counters.steps >= max_steps) {
            outcome->solves = 1;
            outcome->unconverged = !is_solved;
            outcome->steps = dual->counters.steps;
            return STATUS_OK;
        } else {
            TRY(take_step(dual, decrement));
        }
    }
}

static Status solve_dual(const Task *task, double *weights) {
    const KmmPlan *plan = task->plan;
    KmmOutcome *outcome = task->outcome;
    job_phase(task->job, "landmarks");
    Landmarks landmarks;
    TRY(landmarks_choose(task->comm, task->train, task->test, &plan->bandwidths,
                         (int)plan->landmarks, plan->seed, &outcome->arena, &landmarks));
    TRY(landmarks_coverage(task->comm, &landmarks, task->train, task->test, plan->seed,
                           &outcome->train_coverage, &outcome->test_coverage));
    outcome->landmarks = landmarks.count;
    double *coefficients = ARENA_ARRAY(&outcome->arena, double, landmarks.count);
    LandmarkModel *model = ARENA_ARRAY(&outcome->arena, LandmarkModel, 1);
    TRY(comm_agree(task->comm, arena_status(&outcome->arena)));

    SCOPED_ARENA(scratch);
    SCOPED_STATE(state, task->job);
    Dual dual;
    TRY(prepare(task, &landmarks, &scratch, &dual));
    job_phase(task->job, "kernel means");
    TRY(landmark_sum_test_rows(dual.passes, &dual.counters.next_test_slice, dual.test_sum));
    job_phase(task->job, "solve");
    TRY(minimise(&dual, outcome));

    for (int64_t i = 0; i < task->train->rows.count; i++)
        weights[i] = row_weight(task->train, i) * clip(dual.unclipped[i], 0, plan->bound);
    scale_into_band(task->comm, plan, task->train, weights);
    memcpy(coefficients, dual.theta, landmarks.count * sizeof(double));
    *model = (LandmarkModel){.bandwidths = plan->bandwidths,
                             .count = landmarks.count,
                             .width = landmarks.width,
                             .points = landmarks.points,
                             .coefficients = coefficients,
                             .offset = dual.theta[landmarks.count]};
    outcome->model =
        (WeightModel){.type = &landmark_model_type, .parameters = model, .bound = plan->bound};
    return STATUS_OK;
}

static Status solve(const Task *task, double *weights) {
    const KmmPlan plan = plan_for_counted_rows(task);
    Task counted = *task;
    counted.plan = &plan;
    return solve_dual(&counted, weights);
}

static Status plan_landmarks(const KmmOptions *options, KmmPlan *plan) {
    plan->landmarks = min_i64(options->landmarks ? options->landmarks : DEFAULT_LANDMARKS,
                              plan->n_train + plan->n_test);
    plan->tolerance = isnan(plan->tolerance) ? DEFAULT_TOLERANCE : plan->tolerance;
    TRY(kmm_check_bound(plan, plan->n_train));
    return plan->ridge > 0 ? STATUS_OK : REFUSE("the method landmark needs a --ridge above 0");
}

static double bytes(const KmmPlan *plan, Comm comm) {
    const double rows = (double)divide_up(plan->n_train, comm.size), r = (double)plan->landmarks;
    return 25 * rows + 24 * r * r + landmarks_bytes(r, plan->width);
}

// A solve typically takes five steps, and visits a third of the rows again as they change side.
static void forecast(CostTerms s, PhaseCost *means, PhaseCost *newton) {
    const double r = (double)s.plan->landmarks, steps = 5, visits = 1.3 * s.n / s.P;
    *means = (PhaseCost){.pairs = r * s.t / s.P,
                         .bytes = 8 * r,
                         .messages = 2,
                         .other_seconds = r * s.t / s.P * s.rates->kernel_pair / 2};
    const double pairs = r * (visits + steps * s.n / s.P);
    const double reductions = steps + visits * 2 * r * r / 5e10;
    const double flops = 1.5 * visits * r * r + steps * pow(r, 3);
    *newton = (PhaseCost){.pairs = pairs,
                          .bytes = (reductions + steps) * 8 * r * r,
                          .messages = 14 * steps + 2 * reductions,
                          .other_seconds =
                              flops * s.rates->dense_flop + pairs * s.rates->kernel_pair / 2};
}

const WeightingMethod landmark_method = {.name = KMM_LANDMARK,
                                         .accepts = ACCEPTS_LANDMARKS,
                                         .plan = plan_landmarks,
                                         .bytes = bytes,
                                         .forecast = forecast,
                                         .solve = solve,
                                         .model = &landmark_model_type};
