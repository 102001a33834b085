#include "monitor/linear_model.h"

#include "solve/cholesky.h"
#include "stats/fixed_sum.h"

#include <string.h>

enum { MAX_NEWTON_STEPS = 30 };

// A step that gains less log likelihood is within the noise. No coefficient moves further in one.
static const double least_gain = 0.5, longest_step = 2;

typedef struct {
    int64_t *hessian, *gradient; // the first is a packed lower triangle, and the second follows it
    int64_t count;
    double hessian_scale, gradient_scale;
} NewtonSums;

static void sum_rows(const LinearRows *rows, const LinearModel *model, double largest,
                     NewtonSums *sums) {
    memset(sums->hessian, 0, sums->count * sizeof *sums->hessian);
    for (int64_t i = 0; i < rows->rows.count; i++) {
        if (isnan(rows->outcomes[i]))
            continue;
        RowTerms terms;
        rows->describe(rows->context, i, &terms);
        const double score = linear_score(model, &terms),
                     mean = model->is_logistic ? logistic(score) : score;
        const double residual =
                         sums->gradient_scale * clip(rows->outcomes[i] - mean, -largest, largest),
                     curvature = sums->hessian_scale * (model->is_logistic ? mean * (1 - mean) : 1);
        for (int a = 0; a < terms.count; a++) {
            const int64_t place = terms.places[a];
            int64_t *line = sums->hessian + place * (place + 1) / 2;
            const double weight = curvature * terms.values[a];
            sums->gradient[place] += (int64_t)(residual * terms.values[a]);
            for (int b = 0; b <= a; b++)
                line[terms.places[b]] += (int64_t)(weight * terms.values[b]);
        }
    }
}

// Returns the gain that it expects.
static double take_step(const double *gradient, LinearModel *model) {
    double step[MAX_LINEAR_TERMS], longest = 0, gain = 0;
    memcpy(step, gradient, model->order * sizeof *step);
    cholesky_solve(model->order, model->factor, step);
    for (int k = 0; k < model->order; k++) {
        longest = fmax(longest, fabs(step[k]));
        gain += step[k] * gradient[k] / 2;
    }
    const double share = model->is_logistic && longest > longest_step ? longest_step / longest : 1;
    for (int k = 0; k < model->order; k++)
        model->coefficients[k] += share * step[k];
    return gain;
}

Status linear_fit(Comm comm, const LinearRows *rows, Arena *arena, LinearModel *model) {
    const int64_t order = model->order, triangle = order * (order + 1) / 2;
    model->coefficients = ARENA_ARRAY(arena, double, order);
    model->factor = ARENA_ARRAY(arena, double, (order * order));
    SCOPED_ARENA(scratch);
    int64_t *room = ARENA_ARRAY(&scratch, int64_t, triangle + order);
    TRY(comm_agree(comm, arenas_status(arena, &scratch)));
    double largest = 1;
    for (int64_t i = 0; i < rows->rows.count; i++)
        largest = fmax(largest, fabsf(rows->outcomes[i]));
    largest = 2 * comm_max(comm, largest);
    const double total = (double)rows->rows.total;
    NewtonSums sums = {room, room + triangle, triangle + order,
                       fixed_scale(square(MAX_TERM_VALUE), total),
                       fixed_scale(MAX_TERM_VALUE * largest, total)};
    for (int round = 0; round < MAX_NEWTON_STEPS; round++) {
        sum_rows(rows, model, largest, &sums);
        comm_reduce_all(comm, room, sums.count, MPI_INT64_T, MPI_SUM);
        double gradient[MAX_LINEAR_TERMS] = {0};
        for (int64_t a = 0, at = 0; a < order; a++) {
            for (int64_t b = 0; b <= a; b++)
                model->factor[a * order + b] = (double)sums.hessian[at++] / sums.hessian_scale;
            // The second term outweighs what the fixed point has cut off.
            model->factor[a * order + a] += rows->ridges[a] + total / sums.hessian_scale * 16;
            gradient[a] = (double)sums.gradient[a] / sums.gradient_scale -
                          rows->ridges[a] * model->coefficients[a];
        }
        bool is_definite;
        TRY(cholesky_factor(comm, model->order, model->factor, &is_definite));
        if (!is_definite)
            return FAIL("the scores could not be calibrated, since a Hessian is not definite");
        double gain = take_step(gradient, model);
        comm_broadcast(comm, model->coefficients, order * (int64_t)sizeof(double), 0);
        comm_broadcast(comm, &gain, sizeof gain, 0);
        if (!model->is_logistic || gain < least_gain)
            break;
    }
    return STATUS_OK;
}

double linear_variance(const LinearModel *model, const double *gradient) {
    double solved[MAX_LINEAR_TERMS], variance = 0;
    memcpy(solved, gradient, model->order * sizeof *solved);
    cholesky_solve(model->order, model->factor, solved);
    for (int k = 0; k < model->order; k++)
        variance += gradient[k] * solved[k];
    return variance;
}
