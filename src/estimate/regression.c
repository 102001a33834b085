// In the eigenvectors of the regressors' weighted covariance, a fit under any ridge is a rescaling.
#include "estimate/regression.h"

#include "base/numbers.h"

#include <cblas.h>
#include <lapacke.h>

// The ridges that are tried, from the largest down. The regressors have variances near 1.
enum { RIDGES = 14 };
static const double ridges[RIDGES] = {1e6,  10,   3,    1,    0.3,  0.1,  0.03,
                                      0.01, 3e-3, 1e-3, 3e-4, 1e-4, 1e-5, 1e-8};

typedef struct {
    int rows, size;
    double *shares;           // [rows] the weights, with a sum of 1
    double *means;            // [size]
    double *vectors, *values; // [size][size], an eigenvector in each row; [size]
    double *rotated;          // [rows][size]
    double *paths;            // [size][RIDGES] the rotated coefficients under each ridge
    double *fits, *leverages; // [rows][RIDGES]
} Eigenbasis;

static Status decompose(const RegressionSample *sample, const Eigenbasis *basis) {
    const int64_t rows = basis->rows, size = basis->size;
    double total = 0, *x = sample->regressors;
    for (int64_t i = 0; i < rows; i++)
        total += sample->weights[i];
    for (int64_t i = 0; i < rows; i++) {
        basis->shares[i] = sample->weights[i] / total;
        for (int64_t k = 0; k < size; k++)
            basis->means[k] += basis->shares[i] * x[i * size + k];
    }
    if (size == 0)
        return STATUS_OK;
    for (int64_t i = 0; i < rows; i++) {
        const double root = sqrt(basis->shares[i]);
        for (int64_t k = 0; k < size; k++) {
            x[i * size + k] -= basis->means[k];
            basis->rotated[i * size + k] = root * x[i * size + k];
        }
    }
    const int n = basis->rows, d = basis->size;
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, d, n, 1, basis->rotated, d, 0,
                basis->vectors, d);
    // A row-major lower triangle is a column-major upper one.
    if (LAPACKE_dsyevd(LAPACK_COL_MAJOR, 'V', 'U', d, basis->vectors, d, basis->values) != 0)
        return FAIL("the regression behind the standard errors broke down");
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, n, d, d, 1, x, d, basis->vectors, d, 0,
                basis->rotated, d);
    return STATUS_OK;
}

// fits = rows × paths, for paths[k][r] = numerators[k] / (eigenvalue k + ridge r); NULL is 1.
static void apply_paths(const Eigenbasis *basis, const double *rows, const double *numerators,
                        double *fits) {
    for (int64_t k = 0; k < basis->size; k++)
        for (int r = 0; r < RIDGES; r++)
            basis->paths[k * RIDGES + r] =
                (numerators ? numerators[k] : 1) / (fmax(basis->values[k], 0) + ridges[r]);
    if (basis->size > 0)
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, basis->rows, RIDGES, basis->size, 1,
                    rows, basis->size, basis->paths, RIDGES, 0, fits, RIDGES);
}

static void find_leverages(const Eigenbasis *basis, double *squares) {
    for (int64_t j = 0; j < (int64_t)basis->rows * basis->size; j++)
        squares[j] = square(basis->rotated[j]);
    apply_paths(basis, squares, NULL, basis->leverages);
    for (int64_t j = 0; j < (int64_t)basis->rows * RIDGES; j++)
        basis->leverages[j] = fmin(basis->shares[j / RIDGES] * (1 + basis->leverages[j]), 1 - 1e-9);
}

// A smaller ridge must be better by more than rounding, which differs between ranks and machines.
static int best_ridge(const Eigenbasis *basis, const double *centred) {
    double errors[RIDGES] = {0};
    for (int64_t i = 0; i < basis->rows; i++)
        for (int r = 0; r < RIDGES; r++)
            errors[r] += basis->shares[i] * square((centred[i] - basis->fits[i * RIDGES + r]) /
                                                   (1 - basis->leverages[i * RIDGES + r]));
    int best = 0;
    for (int r = 1; r < RIDGES; r++)
        best = errors[r] < (1 - 1e-4) * errors[best] ? r : best;
    return best;
}

// The three arrays have the stride of the responses. `work` is [rows + size].
static void fit_response(const Eigenbasis *basis, int64_t stride, const double *response,
                         double *work, double *coefficients, double *leverages) {
    const int64_t rows = basis->rows, size = basis->size;
    double mean = 0, *centred = work, *products = work + rows;
    for (int64_t i = 0; i < rows; i++)
        mean += basis->shares[i] * response[i * stride];
    for (int64_t k = 0; k < size; k++)
        products[k] = 0;
    for (int64_t i = 0; i < rows; i++) {
        centred[i] = response[i * stride] - mean;
        for (int64_t k = 0; k < size; k++)
            products[k] += basis->shares[i] * centred[i] * basis->rotated[i * size + k];
    }
    apply_paths(basis, basis->rotated, products, basis->fits);
    const int best = best_ridge(basis, centred);
    for (int64_t i = 0; i < rows; i++)
        leverages[i * stride] = basis->leverages[i * RIDGES + best];
    for (int64_t j = 0; j < size; j++) {
        double coefficient = 0;
        for (int64_t k = 0; k < size; k++)
            coefficient += basis->vectors[k * size + j] * basis->paths[k * RIDGES + best];
        coefficients[j * stride] = coefficient;
        mean -= coefficient * basis->means[j];
    }
    coefficients[size * stride] = mean;
}

Status regression_fit(const RegressionSample *sample, double *coefficients, double *leverages) {
    const int rows = sample->rows, size = sample->regressor_count;
    SCOPED_ARENA(scratch);
    const Eigenbasis basis = {.rows = rows,
                              .size = size,
                              .shares = ARENA_ARRAY(&scratch, double, rows),
                              .means = ARENA_ARRAY(&scratch, double, size),
                              .vectors = arena_alloc(&scratch, size, size * sizeof(double)),
                              .values = ARENA_ARRAY(&scratch, double, size),
                              .rotated = arena_alloc(&scratch, rows, size * sizeof(double)),
                              .paths = arena_alloc(&scratch, size, RIDGES * sizeof(double)),
                              .fits = arena_alloc(&scratch, rows, RIDGES * sizeof(double)),
                              .leverages = arena_alloc(&scratch, rows, RIDGES * sizeof(double))};
    double *work = ARENA_ARRAY(&scratch, double, rows + size);
    TRY(arena_status(&scratch));
    TRY(decompose(sample, &basis));
    find_leverages(&basis, sample->regressors);
    for (int k = 0; k < sample->response_count; k++)
        fit_response(&basis, sample->response_count, sample->responses + k, work, coefficients + k,
                     leverages + k);
    return STATUS_OK;
}
