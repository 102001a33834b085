// Random problems, with duplicate rows, tight bounds and every kind of band.
#include "base/isa.h"
#include "support/kkt.h"
#include "support/reference.h"

#include <stdlib.h>
#include <string.h>

enum { MAX = 160, WIDTH = 3, TEST_ROWS = 50 };

typedef struct {
    QpProblem problem;
    float gram[MAX][MAX];
    double kappa[MAX];
} Case;

static Case *make_case(Arena *arena, int seed) {
    static const double ridges[] = {0, 0, 0.3, 10}, bounds[] = {1000, 3, 1.2, 1},
                        bands[] = {0, 0.01, 0.9};
    Random random = random_stream(random_key(seed, "qp case"), 0);
    const int n = 1 + (int)random_below(&random, seed % 5 ? MAX : 4);
    const Bandwidths bandwidths = {.count = 1, .sigma = {exp(random_normal(&random))}};
    float *x = normal_values(arena, &random, n * WIDTH, 0);
    const float *y = normal_values(arena, &random, TEST_ROWS * WIDTH, 2 * random_uniform(&random));
    for (int i = 1; i < n && seed % 2; i += 2)
        memcpy(x + i * WIDTH, x + random_below(&random, i) * WIDTH, WIDTH * sizeof(float));
    Case *c = ARENA_ARRAY(arena, Case, 1);
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++)
            c->gram[i][j] =
                (float)reference_kernel(&bandwidths, x + i * WIDTH, x + j * WIDTH, WIDTH);
        for (int j = 0; j < TEST_ROWS; j++)
            c->kappa[i] +=
                n * reference_kernel(&bandwidths, x + i * WIDTH, y + j * WIDTH, WIDTH) / TEST_ROWS;
    }
    const double ridge = ridges[random_below(&random, 4)], bound = bounds[random_below(&random, 4)];
    const double band = n * bands[random_below(&random, 3)];
    c->problem = (QpProblem){.size = n,
                             .kappa = c->kappa,
                             .ridge = ridge,
                             .bound = bound,
                             .min_sum = n - band,
                             .max_sum = n + band,
                             .tolerance = 1e-6 * n,
                             .max_steps = 2000000};
    return c;
}

static QpOutcome solve(QpSolver *solver, const Case *c, double *beta) {
    int64_t stride = 0;
    float *gram = qp_gram(solver, c->problem.size, &stride);
    for (int i = 0; i < c->problem.size; i++) {
        memcpy(gram + i * stride, c->gram[i], c->problem.size * sizeof(float));
        beta[i] = 1;
    }
    return qp_solve(solver, &c->problem, beta);
}

static double residual_of(const Case *c, const double *beta) {
    double product[MAX] = {0};
    for (int i = 0; i < c->problem.size; i++)
        for (int j = 0; j < c->problem.size; j++)
            product[i] += c->gram[i][j] * beta[j];
    return kkt_residual(&c->problem, beta, product);
}

START_TEST(solutions_are_feasible_and_meet_kkt) {
    SCOPED_ARENA(arena);
    const Case *c = make_case(&arena, _i);
    double beta[MAX] = {0};
    ck_assert(solve(qp_create(&arena, MAX), c, beta).converged);
    ck_assert_double_le(residual_of(c, beta), 1.001 * c->problem.tolerance);
}
END_TEST

START_TEST(neither_history_nor_instruction_set_changes_a_bit) {
    SCOPED_ARENA(arena);
    const Case *c = make_case(&arena, _i), *earlier = make_case(&arena, _i + 1001);
    double expected[MAX], beta[MAX];
    solve(qp_create(&arena, MAX), c, expected);
    const Isa best = isa_chosen();
    for (Isa isa = ISA_PORTABLE; isa <= best; isa++) {
        setenv("MMD_DIST_ISA", isa_name(isa), true);
        QpSolver *solver = qp_create(&arena, MAX);
        solve(solver, earlier, beta);
        solve(solver, c, beta);
        ck_assert_mem_eq(beta, expected, c->problem.size * sizeof(double));
    }
}
END_TEST

START_TEST(a_product_follows_every_change_of_matrix_or_vector) {
    SCOPED_ARENA(arena);
    QpSolver *solver = qp_create(&arena, 1);
    int64_t stride = 0;
    for (int k = 2; k <= 3; k++) {
        *qp_gram(solver, 1, &stride) = (float)k;
        for (const double *beta = (double[]){5, 5, 7, 5, 0}; *beta > 0; beta++) {
            double product = 0;
            qp_multiply(solver, 1, beta, &product);
            ck_assert_double_eq(product, k * *beta);
        }
    }
}
END_TEST

// With K = 1, the false sums make the start look like the solution.
START_TEST(row_sums_never_decide_convergence) {
    SCOPED_ARENA(arena);
    QpSolver *solver = qp_create(&arena, 2);
    int64_t stride = 0;
    float *gram = qp_gram(solver, 2, &stride);
    gram[0] = gram[stride + 1] = 1;
    const double kappa[] = {1.5, 0.5};
    memcpy(qp_row_sums(solver, 2), kappa, sizeof kappa);
    const QpProblem problem = {.size = 2,
                               .kappa = kappa,
                               .bound = 9,
                               .min_sum = 2,
                               .max_sum = 2,
                               .tolerance = 1e-6,
                               .max_steps = 100};
    double beta[] = {1, 1};
    ck_assert(qp_solve(solver, &problem, beta).converged);
    ck_assert_double_eq_tol(beta[0], 1.5, 1e-6);
}
END_TEST

START_TEST(a_solve_that_stops_short_says_so) {
    SCOPED_ARENA(arena);
    Case *c = make_case(&arena, 1);
    c->problem.bound = 1000;
    c->problem.ridge = 0.3;
    if (_i == 0)
        c->problem.max_steps = 3;
    else
        c->problem.tolerance = 1e-30;
    double beta[MAX] = {0};
    const QpOutcome outcome = solve(qp_create(&arena, MAX), c, beta);
    ck_assert(!outcome.converged);
    ck_assert_double_eq_tol(outcome.residual, residual_of(c, beta), 1e-9);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, solutions_are_feasible_and_meet_kkt, 0, 200);
    tcase_add_loop_test(tests, neither_history_nor_instruction_set_changes_a_bit, 0, 20);
    tcase_add_test(tests, a_product_follows_every_change_of_matrix_or_vector);
    tcase_add_test(tests, row_sums_never_decide_convergence);
    tcase_add_loop_test(tests, a_solve_that_stops_short_says_so, 0, 2);
}
