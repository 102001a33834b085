// The landmark method: it chooses the landmarks, and minimises the dual of dual.h.
#include "kmm/landmark/dual.h"

#include <string.h>

enum { DEFAULT_LANDMARKS = 512 };
static const double DEFAULT_TOLERANCE = 1e-4;

// A large table starts from a sample's solution, and goes on with the sample's Hessian while that
// makes quick progress. Newton's method does the rest, unless rounding stalls it.
static Status minimise(Dual *dual) {
    TRY(dual_solve_from_sample(dual));
    if (!dual->is_finished)
        TRY(dual_newton(dual));
    if (!dual->is_finished)
        TRY(dual_refine(dual, dual, NULL));
    KmmOutcome *outcome = dual->task->outcome;
    outcome->solves = 1;
    outcome->unconverged = !dual->is_solved;
    outcome->steps = dual->counters.steps;
    outcome->residual = dual->residual;
    return STATUS_OK;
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
    TRY(dual_create(task, &landmarks, &scratch, &dual));
    job_phase(task->job, "kernel means");
    TRY(landmark_sum_test_rows(dual.passes, &dual.counters.next_test_slice, dual.test_sum));
    job_phase(task->job, "solve");
    TRY(minimise(&dual));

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
    const double own = (double)divide_up(plan->n_train, comm.size),
                 rows = (double)(plan->n_train + plan->n_test),
                 r = fmin((double)plan->landmarks, rows);
    const double sample = landmark_sample_rows(plan->n_train, plan->landmarks) / comm.size;
    const double solving = 25 * own + 48 * r * r + sample * (4 * plan->width + 25) +
                           4.0 * plan->width * (2 * r + LANDMARK_TILE_ROWS) +
                           kernel_bytes(plan->width);
    return fmax(landmarks_bytes(r, rows, plan->width), solving);
}

// A solve typically takes five steps, and visits a third of the rows again as they change side. A
// large table's sample is solved first, and only its rows are in the Hessian.
static void forecast(CostTerms s, PhaseCost *means, PhaseCost *newton) {
    const double r = (double)s.plan->landmarks, steps = 5;
    const double sample = landmark_sample_rows(s.plan->n_train, s.plan->landmarks);
    const double visits = (sample > 0 ? 1.5 * sample : 1.3 * s.n) / s.P,
                 all_steps = sample > 0 ? 2 * steps : steps;
    *means = (PhaseCost){.pairs = r * s.t / s.P,
                         .bytes = 8 * r,
                         .messages = 2,
                         .other_seconds = r * s.t / s.P * s.rates->kernel_pair / 2};
    const double pairs = r * (visits + steps * (s.n + 2 * sample) / s.P);
    const double reductions = all_steps + visits * 2 * r * r / 5e10;
    const double flops = 1.5 * visits * r * r + all_steps * pow(r, 3);
    *newton = (PhaseCost){.pairs = pairs,
                          .bytes = (reductions + all_steps) * 8 * r * r,
                          .messages = 14 * all_steps + 2 * reductions,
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
