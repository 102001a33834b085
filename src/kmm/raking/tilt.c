#include "kmm/raking/tilt.h"

#include "solve/cholesky.h"

#include <cblas.h>
#include <string.h>

enum { BLOCK_ROWS = 256, MAX_STEPS = 100, MAX_HALVINGS = 50 };

// On the gradient, in deviations of a feature.
static const double TOLERANCE = 1e-9;

// ψ″ is 0 at the bound. A little is left, as the row may come off it.
static const double CURVATURE_AT_BOUND = 1e-3;

typedef struct {
    Tilt *tilt;
    int size;
    double *block; // [BLOCK_ROWS][size]
    double *sums;  // [size + 2] the gaps, then Σ q ψ and Σ w²
    double *hessian, *gradient, *direction, *trial;
} Newton;

double tilt_bytes(double width) {
    return 8 * (width + 1) * (2 * width + BLOCK_ROWS);
}

static void load_row(const Tilt *tilt, int64_t row, double *z) {
    const int64_t width = tilt->rows->width;
    const float *features = matrix_rows(tilt->rows, row, 1);
#pragma omp simd
    for (int64_t k = 0; k < width; k++) {
        const double value = tilt->factors[k] * (features[k] - tilt->targets[k]);
        z[k] = isnan(value) ? 0 : value;
    }
    z[width] = 1;
}

// One pass over the rows. Sets the weights, the gaps and the gradient, and returns the objective.
static double evaluate(const Newton *newton, const double *theta) {
    Tilt *tilt = newton->tilt;
    const int size = newton->size;
    const double log_bound = log(tilt->bound), rows = (double)tilt->rows->rows.total;
    double *sums = memset(newton->sums, 0, (size + 2) * sizeof(double)), *z = newton->block;
    for (int64_t i = 0; i < tilt->rows->rows.count; i++) {
        load_row(tilt, i, z);
        double score = tilt->start_power * tilt->log_starts[i];
#pragma omp simd reduction(+ : score)
        for (int k = 0; k < size; k++)
            score += theta[k] * z[k];
        const double weight = tilt->weights[i] =
            row_weight(tilt->rows, i) * (score < log_bound ? exp(score) : tilt->bound);
#pragma omp simd
        for (int k = 0; k < size; k++)
            sums[k] += weight * z[k];
        sums[size] += score < log_bound ? weight : weight * (1 + score - log_bound);
        sums[size + 1] += square(weight);
    }
    comm_reduce_all(tilt->job->comm, sums, size + 2, MPI_DOUBLE, MPI_SUM);
    tilt->effective_rows = square(sums[size - 1]) / sums[size + 1];
    double objective = sums[size] / rows - theta[size - 1];
    for (int k = 0; k < size; k++) {
        const double ridge = k < size - 1 ? tilt->ridge : 0;
        tilt->gaps[k] = sums[k] / rows - (k == size - 1);
        newton->gradient[k] = tilt->gaps[k] + ridge * theta[k];
        objective += ridge * square(theta[k]) / 2;
    }
    return objective;
}

static void form_hessian(const Newton *newton) {
    const Tilt *tilt = newton->tilt;
    const RowRange rows = tilt->rows->rows;
    const int64_t size = newton->size;
    memset(newton->hessian, 0, size * size * sizeof(double));
    for (int64_t first = 0; first < rows.count; first += BLOCK_ROWS) {
        const int count = (int)min_i64(BLOCK_ROWS, rows.count - first);
        for (int64_t i = first; i < first + count; i++) {
            double *z = newton->block + (i - first) * size;
            const bool is_free = tilt->weights[i] < row_weight(tilt->rows, i) * tilt->bound;
            const double root = sqrt(tilt->weights[i] * (is_free ? 1 : CURVATURE_AT_BOUND));
            load_row(tilt, i, z);
            for (int k = 0; k < size; k++)
                z[k] *= root;
        }
        cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, newton->size, count,
                    1 / (double)rows.total, newton->block, newton->size, 1, newton->hessian,
                    newton->size);
    }
    comm_reduce_all(tilt->job->comm, newton->hessian, size * size, MPI_DOUBLE, MPI_SUM);
}

// The levels of a category add up to 1, so the Hessian is singular without the jitter.
static Status find_direction(const Newton *newton, bool *is_found) {
    const Comm comm = newton->tilt->job->comm;
    const int64_t size = newton->size;
    form_hessian(newton);
    for (int64_t k = 0; k < size; k++) {
        double *diagonal = &newton->hessian[k * size + k];
        *diagonal = *diagonal * (1 + 1e-10) + 1e-12 + (k < size - 1 ? newton->tilt->ridge : 0);
        newton->direction[k] = -newton->gradient[k];
    }
    TRY(cholesky_factor(comm, newton->size, newton->hessian, is_found));
    if (*is_found)
        cholesky_solve(newton->size, newton->hessian, newton->direction);
    comm_broadcast(comm, newton->direction, size * (int64_t)sizeof(double), 0);
    return STATUS_OK;
}

// Near the solution, rounding hides the fall of the objective.
static bool search_line(const Newton *newton, double *objective) {
    double *theta = newton->tilt->theta, slope = 0, length = 1;
    for (int k = 0; k < newton->size; k++)
        slope += newton->gradient[k] * newton->direction[k];
    for (int i = 0; i < MAX_HALVINGS; i++, length /= 2) {
        for (int k = 0; k < newton->size; k++)
            newton->trial[k] = theta[k] + length * newton->direction[k];
        const double found = evaluate(newton, newton->trial);
        if (found <= *objective + 1e-4 * length * slope + 1e-11) {
            *objective = found;
            memcpy(theta, newton->trial, newton->size * sizeof *theta);
            return true;
        }
    }
    evaluate(newton, theta);
    return false;
}

// By duality, the objective stays above minus the divergence of any weights that meet the targets.
static double lowest_objective(const Tilt *tilt) {
    double lowest_start = 0;
    for (int64_t i = 0; i < tilt->rows->rows.count; i++)
        lowest_start = fmin(lowest_start, tilt->start_power * tilt->log_starts[i]);
    return tilt->ridge > 0 ? -INFINITY : comm_min(tilt->job->comm, lowest_start) - log(tilt->bound);
}

Status tilt_solve(Tilt *tilt, bool *has_solution) {
    const int size = tilt->rows->width + 1;
    SCOPED_ARENA(scratch);
    const Newton newton = {.tilt = tilt,
                           .size = size,
                           .block = arena_alloc(&scratch, BLOCK_ROWS, size * sizeof(double)),
                           .sums = ARENA_ARRAY(&scratch, double, size + 2),
                           .hessian = arena_alloc(&scratch, size, size * sizeof(double)),
                           .gradient = ARENA_ARRAY(&scratch, double, size),
                           .direction = ARENA_ARRAY(&scratch, double, size),
                           .trial = ARENA_ARRAY(&scratch, double, size)};
    TRY(comm_agree(tilt->job->comm, arena_status(&scratch)));
    const double lowest = lowest_objective(tilt);
    double objective = evaluate(&newton, tilt->theta);
    for (int step = 0;; step++) {
        double residual = 0;
        for (int k = 0; k < size; k++)
            residual = fmax(residual, fabs(newton.gradient[k]));
        *has_solution = residual <= TOLERANCE;
        if (*has_solution || step == MAX_STEPS || objective < lowest)
            return STATUS_OK;
        job_progress(tilt->job, clip(log(residual) / log(TOLERANCE), 0, 1));
        bool is_found;
        TRY(find_direction(&newton, &is_found));
        if (!is_found || !search_line(&newton, &objective))
            return STATUS_OK;
    }
}
