// Steps that need no Hessian of all the rows. L-BFGS corrects that of a sample, and the gradient is
// summed directly. A step takes one pass: it finds the gradient at a full step, and the rows' part
// is linear in the step's length but for the few rows that change side.
#include "kmm/landmark/dual.h"

#include "base/random.h"
#include "solve/cholesky.h"
#include "solve/lbfgs.h"

#include <string.h>

static const double MAX_LENGTH = 4, SAMPLE_TOLERANCE = 1e-2;

// A Hessian of all rows costs about as much as this many passes, for 512 landmarks.
static const double PASSES_IN_HESSIAN = 14;

typedef struct {
    double *row_part, *full_step_part; // Σ β_i a_i
    double *previous_gradient;
    Lbfgs lbfgs;
} Memory;

static void divide_by_hessian(const void *context, double *vector) {
    const Dual *coarse = context;
    cholesky_solve(coarse->size, coarse->hessian, vector);
    comm_broadcast(coarse->task->comm, vector, coarse->size * (int64_t)sizeof(double), 0);
}

// Moves θ by `length` along the direction, whose full step has just been summed.
static void move(Dual *dual, const Memory *memory, double length) {
    const RowMatrix *train = dual->task->train;
    const double bound = dual->task->plan->bound;
    for (int i = 0; i < dual->size; i++) {
        dual->theta[i] += length * dual->direction[i];
        memory->row_part[i] += length * (memory->full_step_part[i] - memory->row_part[i]);
    }
    double *corrections = dual->changes;
    for (int64_t i = 0; i < train->rows.count; i++) {
        const double before = dual->unclipped[i], full = before + dual->changes[i];
        const double after = dual->unclipped[i] += length * dual->changes[i];
        const int side = row_side(before, bound);
        const double linear = (1 - length) * clip(before, 0, bound) + length * clip(full, 0, bound);
        const bool is_linear = side == row_side(full, bound) && side == row_side(after, bound);
        corrections[i] = is_linear ? 0 : row_weight(train, i) * (clip(after, 0, bound) - linear);
    }
    landmark_add_rows(dual->passes, corrections, memory->row_part);
}

static Status sum_full_step(Dual *dual, const Memory *memory) {
    return landmark_full_step(dual->passes, dual->counters.steps, dual->direction, dual->unclipped,
                              dual->changes, memory->full_step_part);
}

static double find_gradient(Dual *dual, const Memory *memory) {
    memcpy(dual->gradient, memory->row_part, dual->size * sizeof(double));
    return dual_finish_gradient(dual);
}

static Status take_step(Dual *dual, Memory *memory, double decrement) {
    TRY(sum_full_step(dual, memory));
    const double length = dual_search_line(dual, decrement, MAX_LENGTH);
    move(dual, memory, length);
    double *s = dual->direction, *y = memory->previous_gradient;
    memcpy(y, dual->gradient, dual->size * sizeof(double));
    find_gradient(dual, memory);
    for (int i = 0; i < dual->size; i++) {
        s[i] *= length;
        y[i] = dual->gradient[i] - y[i];
    }
    lbfgs_remember(&memory->lbfgs, s, y);
    dual->counters.steps++;
    return STATUS_OK;
}

// At the rate of the last three steps, would the rest take longer than Newton's method?
static bool is_slow(const Dual *dual, const double *residuals, int count) {
    if (count < 4)
        return false;
    const double fall = log(residuals[(count - 4) % 4] / dual->residual) / 3;
    const double affordable = 4 + PASSES_IN_HESSIAN * dual->size / 512;
    return !(log(dual->residual / dual->task->plan->tolerance) < affordable * fall);
}

Status dual_refine(Dual *dual, Dual *coarse, const double *start) {
    const int64_t size = dual->size;
    SCOPED_ARENA(scratch);
    Memory memory = {.row_part = ARENA_ARRAY(&scratch, double, size),
                     .full_step_part = ARENA_ARRAY(&scratch, double, size),
                     .previous_gradient = ARENA_ARRAY(&scratch, double, size),
                     .lbfgs = {.size = dual->size,
                               .depth = LBFGS_MAX_DEPTH,
                               .s = ARENA_ARRAY(&scratch, double, (LBFGS_MAX_DEPTH * size)),
                               .y = ARENA_ARRAY(&scratch, double, (LBFGS_MAX_DEPTH * size))}};
    TRY(comm_agree(dual->task->comm, arena_status(&scratch)));
    for (int i = 0; i < size; i++)
        dual->direction[i] = start ? start[i] - dual->theta[i] : 0;
    TRY(sum_full_step(dual, &memory));
    move(dual, &memory, 1);
    dual->is_past_sample = true;
    int steps = 0; // since L-BFGS last forgot them
    for (double residuals[4] = {0}; !dual->is_finished;) {
        coarse->counters.edge = dual->counters.edge;
        if (coarse != dual)
            TRY(landmark_products(coarse->passes, 0, dual->theta, coarse->unclipped));
        TRY(dual_factor_hessian(coarse));
        const double sum = find_gradient(dual, &memory);
        const double decrement = lbfgs_direction(&memory.lbfgs, dual->gradient, divide_by_hessian,
                                                 coarse, dual->direction);
        if (!dual_assess(dual, decrement, sum)) {
            steps = memory.lbfgs.count = 0;
            continue;
        }
        residuals[steps++ % 4] = dual->residual;
        if (coarse != dual && is_slow(dual, residuals, steps))
            break;
        TRY(take_step(dual, &memory, decrement));
    }
    return STATUS_OK;
}

static double chance_of(const RowMatrix *train, int64_t row, double wanted) {
    return fmin(1, row_weight(train, row) * wanted / (double)train->rows.total);
}

static bool is_drawn(const RowMatrix *train, int64_t row, double wanted, RandomKey key) {
    return (double)(mix_bits(key.bits + train->rows.first + row) >> 11) <
           0x1p53 * chance_of(train, row, wanted);
}

// Each row is drawn where it lies, with a chance that follows its weight. The sample's weights add
// up to the table's rows, so its dual estimates the table's.
static Status draw_sample(const Task *task, double wanted, Arena *arena, RowMatrix *sample) {
    const RowMatrix *train = task->train;
    const RandomKey key = random_key(task->plan->seed, "landmark sample");
    int64_t count = 0;
    for (int64_t i = 0; i < train->rows.count; i++)
        count += is_drawn(train, i, wanted, key);
    double *weights = ARENA_ARRAY(arena, double, count), sum = 0;
    *sample = (RowMatrix){
        .rows = {comm_sum_i64(task->comm, count), comm_sum_below(task->comm, count), count},
        .width = train->width,
        .values = ARENA_ARRAY(arena, float, (count * train->width)),
        .weights = weights};
    TRY(comm_agree(task->comm, arena_status(arena)));
    for (int64_t i = 0, at = 0; at < count; i++) {
        if (!is_drawn(train, i, wanted, key))
            continue;
        memcpy(sample->values + at * train->width, matrix_rows(train, i, 1),
               train->width * sizeof(float));
        sum += weights[at++] = row_weight(train, i) / chance_of(train, i, wanted);
    }
    sum = comm_sum(task->comm, sum);
    for (int64_t i = 0; i < count; i++)
        weights[i] *= (double)train->rows.total / sum;
    return STATUS_OK;
}

// A step gains a factor of about the root of the sample's rows for each landmark.
double landmark_sample_rows(int64_t n_train, int64_t landmarks) {
    const double smallest = 96 * (double)max_i64(landmarks, 512);
    return (double)n_train < 8 * smallest ? 0 : clip((double)n_train / 20, smallest, 8 * smallest);
}

// The sample's work is brief, so it has a job of its own that is neither stopped nor saved.
Status dual_solve_from_sample(Dual *dual) {
    const Task *task = dual->task;
    const double wanted = landmark_sample_rows(task->plan->n_train, dual->landmarks->count);
    if (wanted == 0)
        return STATUS_OK;
    SCOPED_ARENA(scratch);
    RowMatrix sample;
    TRY(draw_sample(task, wanted, &scratch, &sample));
    Job job = {.comm = task->comm};
    KmmPlan plan = *task->plan;
    plan.tolerance = SAMPLE_TOLERANCE, plan.max_steps = 20;
    const Task of_sample = {.job = &job, .comm = task->comm, .plan = &plan, .train = &sample};
    Dual coarse;
    TRY(dual_create(&of_sample, dual->landmarks, &scratch, &coarse));
    if (dual->is_past_sample || dual->counters.steps > 0)
        return dual_refine(dual, &coarse, NULL);
    // Only the whole table can tell whether Σβ leaves its band.
    if (coarse.counters.edge == 0)
        coarse.limits.min_sum = -INFINITY, coarse.limits.max_sum = INFINITY;
    coarse.test_sum = dual->test_sum;
    TRY(dual_newton(&coarse));
    return dual_refine(dual, &coarse, coarse.theta);
}
