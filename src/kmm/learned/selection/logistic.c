// The logistic model whose evidence chooses the kernel: P(a row is a test row) = sigmoid(θ·φ(x)).
#include "kmm/learned/selection/learner.h"

#include "base/exponential.h"
#include "base/isa.h"
#include "solve/cholesky.h"
#include "solve/lbfgs.h"
#include "solve/line_search.h"

#include <string.h>

enum { MAX_STEPS = 24, MAX_HALVINGS = 8, STEPS_PER_HESSIAN = 6 };

// The Hessian is formed again once the log odds have moved this far, in root mean square.
static const double LARGE_MOVE = 0.5;

// A fit ends when it could gain less than this for each feature, which is 1% of what chance gives.
static const double GAIN_LEFT = 0.005;

// Outweighs the float32 rounding of the Hessian, relative to its diagonal.
static const double HESSIAN_JITTER = 3e-6;

Status logistic_lay_out(Learner *learner) {
    const KernelSpec *spec = learner->kernel->spec;
    arena_release(&learner->model_arena);
    TRY(design_create(&learner->model_arena, learner->kernel, learner->tile, spec->terms,
                      spec->term_count, &learner->design));
    learner->theta = ARENA_ARRAY(&learner->model_arena, double, learner->design.size);
    learner->hessian = arena_alloc(&learner->model_arena, learner->design.size,
                                   learner->design.size * sizeof(double));
    return arena_status(&learner->model_arena);
}

// For the tile that is loaded, whose scores are set.
ISA_BODY void add_losses(Learner *learner, int64_t first, int count, double *loss) {
    const float *scores = learner->scores + first;
    const double *weights = learner->rows.weights + first;
    double *residuals = learner->residuals + first, *curvatures = learner->curvatures + first;
    const int from_train = (int)(learner->train_count - first);
    float odds[TILE_ROWS];
    double losses[TILE_ROWS];
#pragma omp simd
    for (int i = 0; i < count; i++)
        odds[i] = exponential(fabsf(scores[i]) < 80 ? -fabsf(scores[i]) : -80);
#pragma omp simd
    for (int i = 0; i < count; i++) {
        const float sign = i < from_train ? -1 : 1, margin = sign * scores[i];
        const float likelier = 1 / (1 + odds[i]), other = odds[i] * likelier;
        residuals[i] = weights[i] * (sign * (margin > 0 ? other : likelier));
        curvatures[i] = weights[i] * (other * likelier);
        losses[i] = weights[i] * (log_1_plus(odds[i]) + (margin < 0 ? -margin : 0));
    }
    double sum = 0, information = 0;
    for (int i = 0; i < count; i++) {
        sum += losses[i];
        information += curvatures[i];
    }
    *loss += sum;
    learner->information += information;
}

ISA_VARIANTS(add_losses, (Learner * learner, int64_t first, int count, double *loss),
             (learner, first, count, loss))

// Gives the penalised loss, and its gradient unless that is NULL.
static Status evaluate(Learner *learner, double *loss, double *gradient) {
    const Design *design = &learner->design;
    SCOPED_ARENA(scratch);
    float *raw = ARENA_ARRAY(&scratch, float, design->raw_size);
    double *raw_sums = ARENA_ARRAY(&scratch, double, design->raw_size);
    TRY(arena_status(&scratch));
    design_raw_coefficients(design, learner->theta, raw);
    *loss = learner->information = 0;
    const Isa isa = isa_chosen();
    for (int64_t first = 0, count; first < learner->rows.count; first += count) {
        count = tile_load(learner->tile, learner->rows, first);
        design_scores(design, raw, (int)count, learner->scores + first);
        ISA_VARIANT(isa, add_losses)(learner, first, (int)count, loss);
        if (gradient)
            design_add_sums(design, (int)count, learner->residuals + first, raw_sums);
    }
    if (!gradient)
        return STATUS_OK;
    design_sums_from_raw(design, raw_sums, gradient);
    gradient[0] = -gradient[0];
    for (int g = 0; g < design->term_count; g++) {
        const TermLayout *layout = &design->layouts[g];
        for (int k = layout->first; k < layout->first + layout->size; k++) {
            *loss += square(learner->theta[k]) / (2 * design->terms[g].variance);
            gradient[k] = learner->theta[k] / design->terms[g].variance - gradient[k];
        }
    }
    return STATUS_OK;
}

Status logistic_evaluate(Learner *learner) {
    double loss;
    return evaluate(learner, &loss, NULL);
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

// It only guides the steps, so the pilot's rows serve.
static Status renew_hessian(Learner *learner) {
    const int64_t size = learner->design.size;
    const double *curvatures = learner->curvatures + learner->pilot_first;
    const LearnedRows pilot = learned_rows_part(learner->kernel, learner->rows,
                                                learner->pilot_first, learner->pilot_count);
    memset(learner->hessian, 0, size * size * sizeof(double));
    TRY(design_add_gram(&learner->design, pilot, curvatures, (int)size, learner->hessian, NULL));
    const double information = learner->hessian[0] + 1e-6;
    for (int64_t k = 0; k < size * size; k++)
        learner->hessian[k] /= information;
    return STATUS_OK;
}

typedef struct {
    Learner *learner;
    int size;
    double *factor, *gradient, *step;
    double length; // θ has gone so far along the step
} Fit;

static bool factor_hessian(Fit *fit) {
    const Design *design = &fit->learner->design;
    const int64_t size = fit->size;
    for (int64_t k = 0; k < size * size; k++)
        fit->factor[k] = fit->learner->information * fit->learner->hessian[k];
    for (int64_t k = 0; k < size; k++)
        fit->factor[k * size + k] = fit->factor[k * size + k] * (1 + HESSIAN_JITTER) + 1e-6;
    for (int g = 0; g < design->term_count; g++) {
        const TermLayout *layout = &design->layouts[g];
        for (int64_t k = layout->first; k < layout->first + layout->size; k++)
            fit->factor[k * size + k] += 1 / design->terms[g].variance;
    }
    return cholesky_factor_locally(fit->size, fit->factor);
}

static void divide_by_hessian(const void *context, double *vector) {
    const Fit *fit = context;
    cholesky_solve(fit->size, fit->factor, vector);
}

static Status evaluate_along(void *context, double length, LinePoint *point) {
    Fit *fit = context;
    for (int k = 0; k < fit->size; k++)
        fit->learner->theta[k] += (length - fit->length) * fit->step[k];
    fit->length = length;
    TRY(evaluate(fit->learner, &point->objective, fit->gradient));
    point->slope = ordered_dot(fit->size, fit->gradient, fit->step);
    return STATUS_OK;
}

Status logistic_fit(Learner *learner) {
    const int size = learner->design.size;
    SCOPED_ARENA(scratch);
    Fit fit = {learner, size, .factor = arena_alloc(&scratch, size, size * sizeof(double)),
               .gradient = ARENA_ARRAY(&scratch, double, size),
               .step = ARENA_ARRAY(&scratch, double, size)};
    Lbfgs memory = {size, STEPS_PER_HESSIAN,
                    .s = arena_alloc(&scratch, STEPS_PER_HESSIAN, size * sizeof(double)),
                    .y = arena_alloc(&scratch, STEPS_PER_HESSIAN, size * sizeof(double))};
    double *change = ARENA_ARRAY(&scratch, double, size), moved = 0, length;
    TRY(arena_status(&scratch));
    LinePoint point;
    TRY(evaluate(learner, &point.objective, fit.gradient));
    for (int i = 0, age = 0; i < MAX_STEPS; i++, age++) {
        if (age == STEPS_PER_HESSIAN || moved > LARGE_MOVE || learner->hessian[0] == 0) {
            TRY(renew_hessian(learner));
            moved = memory.count = age = 0;
        }
        if (age == 0 && !factor_hessian(&fit))
            break;
        const double decrement =
            lbfgs_direction(&memory, fit.gradient, divide_by_hessian, &fit, fit.step);
        if (!(decrement / 2 > GAIN_LEFT * size))
            break;
        memcpy(change, fit.gradient, size * sizeof *change);
        point.slope = -decrement;
        fit.length = 0;
        TRY(line_search((LineSearch){evaluate_along, &fit, MAX_HALVINGS, 0}, &point, &length));
        if (length == 0)
            return evaluate_along(&fit, 0, &point);
        for (int k = 0; k < size; k++) {
            fit.step[k] *= length;
            change[k] = fit.gradient[k] - change[k];
        }
        lbfgs_remember(&memory, fit.step, change);
        moved += length < 1 ? INFINITY : sqrt(decrement / (learner->information + 1));
    }
    return STATUS_OK;
}
