#include "kmm/landmark/dual.h"

#include "solve/cholesky.h"

#include <cblas.h>
#include <string.h>

enum { DEFAULT_MAX_STEPS = 200, STALLED_STEPS = 10 };

Status dual_create(const Task *task, const Landmarks *landmarks, Arena *arena, Dual *dual) {
    const RowRange own = task->train->rows;
    const int64_t size = landmarks->count + 1;
    *dual = (Dual){
        .task = task,
        .landmarks = landmarks,
        .limits = kmm_limits(task->plan, task->plan->n_train),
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
    const DualCounters c = dual->counters;
    TRY(job_check_state(job, "landmark/counters",
                        cursor_is_sound(c.steps, JOB_MAX_COUNT) && c.edge >= -1 && c.edge <= 1));
    TRY(job_keep_count(job, "landmark/past_sample", &dual->is_past_sample));
    TRY(job_keep(job, "landmark/theta", VALUE_DOUBLE, size, dual->theta));
    TRY(job_keep(job, "landmark/test_sum", VALUE_DOUBLE, size, dual->test_sum));
    TRY(job_keep(job, "landmark/row_sums", VALUE_DOUBLE, (size + 1) * size, dual->row_sums.values));
    TRY(job_keep_rows(job, "landmark/counted", VALUE_UINT8, own.total, 1, dual->row_sums.counted));
    return job_keep_rows(job, "landmark/unclipped", VALUE_DOUBLE, own.total, 1, dual->unclipped);
}

double dual_finish_gradient(Dual *dual) {
    const KmmPlan *plan = dual->task->plan;
    const int size = dual->size, r = size - 1;
    double *gradient = dual->gradient;

    cblas_dsymv(CblasRowMajor, CblasLower, r, plan->ridge, dual->landmarks->gram, r, dual->theta, 1,
                1, gradient, 1);
    cblas_daxpy(r, -(double)plan->n_train / (double)plan->n_test, dual->test_sum, 1, gradient, 1);
    const double sum = gradient[r];
    const int64_t edge = dual->counters.edge;
    gradient[r] = edge == 0 ? 0 : sum - (edge > 0 ? dual->limits.max_sum : dual->limits.min_sum);
    comm_broadcast(dual->task->comm, gradient, size * (int64_t)sizeof(double), 0);
    return comm_max(dual->task->comm, sum);
}

static Status fill_hessian(void *context, double damping) {
    const Dual *dual = context;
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
    return STATUS_OK;
}

Status dual_factor_hessian(Dual *dual) {
    TRY(landmark_update_row_sums(dual->passes, dual->counters.steps, dual->unclipped,
                                 dual->row_sums));
    const DampedMatrix hessian = {dual->size, dual->hessian, fill_hessian, dual,
                                  .least_damping = 1e-15};
    bool is_definite;
    TRY(cholesky_factor_damped(dual->task->comm, hessian, &is_definite));
    return is_definite ? STATUS_OK : FAIL("the landmark solve broke down; raise --ridge");
}

// The gradient comes from the row sums, with no pass over the rows. Returns Σβ.
static double find_direction(Dual *dual) {
    const int size = dual->size;
    const double *free_sums = dual->row_sums.values, *bound_sums = free_sums + (int64_t)size * size;
    cblas_dsymv(CblasRowMajor, CblasLower, size, 1, free_sums, size, dual->theta, 1, 0,
                dual->gradient, 1);
    cblas_daxpy(size, dual->task->plan->bound, bound_sums, 1, dual->gradient, 1);
    const double sum = dual_finish_gradient(dual);
    for (int i = 0; i < dual->size; i++)
        dual->direction[i] = -dual->gradient[i];
    cholesky_solve(dual->size, dual->hessian, dual->direction);
    comm_broadcast(dual->task->comm, dual->direction, dual->size * (int64_t)sizeof(double), 0);
    return sum;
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

// Newton's method inside a bracket.
double dual_search_line(Dual *dual, double decrement, double max_length) {
    const int r = dual->size - 1;
    double *curved = dual->hessian;
    cblas_dsymv(CblasRowMajor, CblasLower, r, dual->task->plan->ridge, dual->landmarks->gram, r,
                dual->direction, 1, 0, curved, 1);
    const double curvature =
        comm_max(dual->task->comm, cblas_ddot(r, curved, 1, dual->direction, 1));
    double low = 0, high = max_length, length = 1, rows[2];
    for (int i = 0; i < 100; i++) {
        derivatives_along(dual, length, rows);
        const double slope = rows[0] + length * curvature - decrement;
        if (fabs(slope) <= 1e-3 * decrement ||
            (length > max_length * (1 - 1e-3) && length >= 1 && slope < 0))
            break;
        *(slope < 0 ? &low : &high) = length;
        length -= slope / (rows[1] + curvature);
        length = length > low && length < high ? length : (low + high) / 2;
    }
    return length;
}

static Status take_step(Dual *dual, double decrement) {
    TRY(landmark_products(dual->passes, dual->counters.steps, dual->direction, dual->changes));
    const double length = dual_search_line(dual, decrement, 1);
    for (int i = 0; i < dual->size; i++)
        dual->theta[i] += length * dual->direction[i];
    for (int64_t i = 0; i < dual->task->train->rows.count; i++)
        dual->unclipped[i] += length * dual->changes[i];
    dual->counters.steps++;
    return STATUS_OK;
}

// The residual is the Newton decrement for each row, which bounds the root mean square change that
// another step would make to the free weights.
bool dual_assess(Dual *dual, double decrement, double sum) {
    const KmmPlan *plan = dual->task->plan;
    dual->residual = sqrt(fabs(decrement) / (double)plan->n_train);
    dual->is_solved = dual->residual <= plan->tolerance;
    const int edge = (sum > dual->limits.max_sum) - (sum < dual->limits.min_sum);
    if (dual->is_solved && dual->counters.edge == 0 && edge != 0) {
        dual->counters.edge = edge;
        dual->is_solved = false;
        return false;
    }
    dual->is_finished =
        dual->is_solved ||
        dual->counters.steps >= (plan->max_steps ? plan->max_steps : DEFAULT_MAX_STEPS);
    return !dual->is_finished;
}

// Under a small ridge θ is large, and the row sums times θ can lose more digits than the tolerance
// allows. The residual then wanders about a floor.
Status dual_newton(Dual *dual) {
    double best = INFINITY;
    for (int stalled = 0; stalled < STALLED_STEPS && !dual->is_finished;) {
        TRY(dual_factor_hessian(dual));
        const double sum = find_direction(dual);
        const double decrement = comm_max(
            dual->task->comm, -cblas_ddot(dual->size, dual->gradient, 1, dual->direction, 1));
        if (!dual_assess(dual, decrement, sum)) {
            best = INFINITY;
            continue;
        }
        stalled = dual->residual < 0.9 * best ? 0 : stalled + 1;
        best = fmin(best, dual->residual);
        TRY(take_step(dual, decrement));
    }
    return STATUS_OK;
}
