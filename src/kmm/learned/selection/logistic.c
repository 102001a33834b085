// The logistic model whose evidence chooses the kernel: P(a row is a test row) = sigmoid(θ·φ(x)).
#include "kmm/learned/selection/learner.h"

#include "solve/cholesky.h"
#include "solve/lbfgs.h"
#include "solve/line_search.h"

#include <string.h>

enum { MAX_NEWTON_STEPS = 6, MAX_HALVINGS = 8 };

// Outweighs the float32 rounding of the Hessian, relative to its diagonal.
static const double HESSIAN_JITTER = 3e-6;

Status logistic_lay_out(Learner *learner) {
    const KernelSpec *spec = learner->kernel->spec;
    arena_release(&learner->model_arena);
    TRY(design_create(&learner->model_arena, learner->kernel, learner->tile, spec->terms,
                      spec->term_count, &learner->design));
    learner->theta = ARENA_ARRAY(&learner->model_arena, double, learner->design.size);
    return arena_status(&learner->model_arena);
}

Status logistic_evaluate(Learner *learner, double *loss) {
    const Design *design = &learner->design;
    SCOPED_ARENA(scratch);
    float *raw = ARENA_ARRAY(&scratch, float, design->raw_size);
    TRY(arena_status(&scratch));
    design_raw_coefficients(design, learner->theta, raw);
    *loss = 0;
    for (int64_t first = 0, count; first < learner->rows.count; first += count) {
        count = tile_load(learner->tile, learner->rows, first);
        design_scores(design, raw, (int)count, learner->scores + first);
        for (int64_t i = first; i < first + count; i++) {
            const float sign = i < learner->train_count ? -1 : 1,
                        margin = sign * learner->scores[i];
            const float odds = expf(-fabsf(margin)), wrong = (margin > 0 ? odds : 1) / (1 + odds);
            const double weight = learner->rows.weights[i];
            learner->residuals[i] = weight * sign * wrong;
            learner->curvatures[i] = weight * odds / square(1 + odds);
            *loss += weight * (logf(1 + odds) + (margin < 0 ? -margin : 0));
        }
    }
    for (int g = 0; g < design->term_count; g++)
        for (int k = 0; k < design->layouts[g].size; k++)
            *loss += square(learner->theta[design->layouts[g].first + k]) /
                     (2 * design->terms[g].variance);
    return STATUS_OK;
}

Status logistic_derivatives(const Learner *learner, const Design *design, double *hessian,
                            double *gradient) {
    const int64_t size = design->size;
    SCOPED_ARENA(scratch);
    double *raw_sums = ARENA_ARRAY(&scratch, double, design->raw_size);
    TRY(arena_status(&scratch));
    for (int64_t first = 0, count; first < learner->rows.count; first += count) {
        count = tile_load(learner->tile, learner->rows, first);
        design_add_sums(design, (int)count, learner->residuals + first, raw_sums);
    }
    design_sums_from_raw(design, raw_sums, gradient);
    memset(hessian, 0, size * size * sizeof *hessian);
    TRY(design_add_gram(design, learner->rows, learner->curvatures, design->size, hessian, NULL));
    for (int64_t k = 0; k < size; k++)
        hessian[k * size + k] = hessian[k * size + k] * (1 + HESSIAN_JITTER) + 1e-6;
    return STATUS_OK;
}

// Returns the gain in the log posterior that a full step promises, or 0.
static double solve_for_step(const Learner *learner, double *hessian, double *gradient,
                             double *step) {
    const Design *design = &learner->design;
    const int size = design->size;
    for (int g = 0; g < design->term_count; g++) {
        for (int64_t k = design->layouts[g].first;
             k < design->layouts[g].first + design->layouts[g].size; k++) {
            hessian[k * size + k] += 1 / design->terms[g].variance;
            gradient[k] -= learner->theta[k] / design->terms[g].variance;
        }
    }
    memcpy(step, gradient, size * sizeof *step);
    return cholesky_solve_system(size, hessian, step) ? ordered_dot(size, gradient, step) / 2 : 0;
}

typedef struct {
    Learner *learner;
    double *step, length; // θ has gone so far along the step
} Line;

static Status evaluate_along(void *context, double length, LinePoint *point) {
    Line *line = context;
    for (int k = 0; k < line->learner->design.size; k++)
        line->learner->theta[k] += (length - line->length) * line->step[k];
    line->length = length;
    point->slope = NAN;
    return logistic_evaluate(line->learner, &point->objective);
}

Status logistic_fit(Learner *learner) {
    const int size = learner->design.size;
    SCOPED_ARENA(scratch);
    double *hessian = arena_alloc(&scratch, size, size * sizeof(double));
    double *gradient = ARENA_ARRAY(&scratch, double, size),
           *step = ARENA_ARRAY(&scratch, double, size);
    TRY(arena_status(&scratch));
    double gain = INFINITY, length;
    LinePoint point;
    TRY(logistic_evaluate(learner, &point.objective));
    // Convergence is quadratic, so little is left after a step that gains little.
    for (int i = 0; i < MAX_NEWTON_STEPS && gain > 10; i++) {
        TRY(logistic_derivatives(learner, &learner->design, hessian, gradient));
        gain = solve_for_step(learner, hessian, gradient, step);
        point.slope = -2 * gain;
        Line line = {learner, step, 0};
        if (gain > 0.01)
            TRY(line_search((LineSearch){evaluate_along, &line, MAX_HALVINGS, 0}, &point, &length));
    }
    return STATUS_OK;
}
