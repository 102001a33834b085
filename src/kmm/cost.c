#include "kmm/cost.h"

#include "base/clock.h"
#include "base/order.h"
#include "comm/memory.h"
#include "kmm/exact/blocks.h"
#include "stats/sample.h"

#include <cblas.h>
#include <string.h>

enum { DENSE_ORDER = 512, TRIALS = 3 };

static double time_dense_flop(double *matrices) {
    const int n = DENSE_ORDER;
    double min = INFINITY;
    for (int i = 0; i < TRIALS; i++) {
        const double start = clock_seconds();
        cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, n, n, 1, matrices, n, 0,
                    matrices + n * n, n);
        min = fmin(min, clock_seconds() - start);
    }
    return min / ((double)n * n * n);
}

Status kmm_calibrate(Comm comm, const KmmPlan *plan, const RowMatrix *train, const RowMatrix *test,
                     Rates *rates) {
    TRY(comm_agree(comm, memory_reserve_blas()));
    const int size = (int)min_i64(plan->sample_size, BLOCK_ROWS);
    const int targets = (int)min_i64(plan->n_test, panel_rows(plan->width));
    SCOPED_ARENA(scratch);
    Kernel *kernel = kernel_create(&scratch, &plan->bandwidths, plan->width);
    QpSolver *solver = qp_create(&scratch, size);
    float *x = ARENA_ARRAY(&scratch, float, (int64_t)size * plan->width);
    float *y = ARENA_ARRAY(&scratch, float, (int64_t)targets * plan->width);
    double *kappa = ARENA_ARRAY(&scratch, double, size),
           *beta = ARENA_ARRAY(&scratch, double, size);
    double *matrices = ARENA_ARRAY(&scratch, double, 2 * DENSE_ORDER * DENSE_ORDER);
    TRY(comm_agree(comm, arena_status(&scratch)));
    const RandomKey key = random_key(plan->seed, "calibration");
    TRY(uniform_sample(comm, row_source_of(train), key, size, x));
    TRY(uniform_sample(comm, row_source_of(test), random_subkey(key, 1), targets, y));

    const Points points = {x, size};
    double pairs[TRIALS], solves[TRIALS];
    for (int trial = 0; trial < TRIALS; trial++) {
        memset(kappa, 0, size * sizeof *kappa);
        double start = clock_seconds();
        kernel_sums(kernel, points, (Points){y, targets}, NULL, kappa);
        pairs[trial] = (clock_seconds() - start) / size / targets;
        int64_t stride = 0;
        float *gram = qp_gram(solver, size, &stride);
        kernel_gram(kernel, points, gram, stride);
        for (int i = 0; i < size; i++) {
            kappa[i] *= size / (double)targets;
            beta[i] = fmin(1, plan->bound);
        }
        const QpProblem problem = kmm_problem(plan, size, kappa);
        start = clock_seconds();
        qp_solve(solver, &problem, beta);
        solves[trial] = clock_seconds() - start;
    }
    const double pair = select_value(pairs, TRIALS, TRIALS / 2),
                 solve = select_value(solves, TRIALS, TRIALS / 2);
    *rates = (Rates){.kernel_pair = comm_sum(comm, pair) / comm.size,
                     .solve = comm_sum(comm, solve) / comm.size,
                     .solve_size = size,
                     .dense_flop = comm_sum(comm, time_dense_flop(matrices)) / comm.size};
    return STATUS_OK;
}
