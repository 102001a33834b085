#include "comm/rows.h"
#include "kmm/exact/ipm.h"
#include "support/tables.h"

#include <string.h>

typedef struct {
    int n, width;
    Bandwidths bandwidths;
    float *rows;
    double *gram, *kappa;
    QpProblem problem;
} Case;

static double pick(Random *random, int count, const double *choices) {
    return choices[random_below(random, count)];
}
#define PICK(random, ...)                                                                          \
    pick(random, LENGTH_OF(((double[]){__VA_ARGS__})), (double[]){__VA_ARGS__})

static Case make_case(Arena *arena, int seed) {
    enum { TEST_ROWS = 40 };
    Random random = random_stream(random_key(0, "ipm"), seed);
    Case c = {.n = (int)PICK(&random, 2, 5, 30, 61, 90), .width = (int)PICK(&random, 1, 3, 8)};
    const int n = c.n, width = c.width, distinct = (int)PICK(&random, n, n, 0.5 * n, 1);
    c.bandwidths = (Bandwidths){.count = 1 + seed % 2, .sigma = {PICK(&random, 0.3, 1.5, 10), 3}};
    c.rows = normal_values(arena, &random, n * width, 0);
    for (int i = distinct * width; i < n * width; i++)
        c.rows[i] = c.rows[i - distinct * width];
    const float *test = normal_values(arena, &random, TEST_ROWS * width, PICK(&random, 0, 1, 4));
    c.gram = ARENA_ARRAY(arena, double, (n * n));
    c.kappa = ARENA_ARRAY(arena, double, n);
    for (int i = 0; i < n; i++) {
        const float *row = c.rows + i * width;
        for (int j = 0; j < n; j++)
            c.gram[i * n + j] = reference_kernel(&c.bandwidths, row, c.rows + j * width, width);
        for (int j = 0; j < TEST_ROWS; j++)
            c.kappa[i] +=
                reference_kernel(&c.bandwidths, row, test + j * width, width) * n / TEST_ROWS;
    }
    const double epsilon = PICK(&random, 0, 0, 1e-9, 0.1, 1 - 1 / sqrt(n), 1, 1e6);
    const double min_bound = fmax(1 - epsilon, 0.01);
    c.problem = (QpProblem){.size = n,
                            .kappa = c.kappa + range_of_rank(world(), n).first,
                            .ridge = PICK(&random, 0, 0, 1e-3, 1, 1e4),
                            .bound = PICK(&random, min_bound, 1, 1 + 1e-9, 1.5, 3, 1000, 1e300),
                            .min_sum = n * (1 - epsilon),
                            .max_sum = n * (1 + epsilon),
                            .tolerance = 1e-9 * n,
                            .max_steps = 1000};
    return c;
}

static Status solve(Job *job, const Case *c, double *beta, QpOutcome *outcome) {
    const RowMatrix train = own_rows_of(c->rows, c->n, c->width);
    SCOPED(ipm_release) IpmSolver solver = {0};
    TRY(ipm_create(job, &train, &c->bandwidths, &solver));
    double own[100];
    TRY(ipm_solve(job, &solver, &c->problem, 0, 1, own, outcome));
    return rows_gather_range(job->comm,
                             (RowSource){.rows = train.rows, .row_bytes = sizeof *own, .data = own},
                             0, c->n, beta);
}

// From the definition: no move of weight between two rows, or in or out of the band, gains.
static void assert_optimal(const Case *c, const double *beta) {
    const QpProblem *problem = &c->problem;
    double sum = 0, highest = -INFINITY, lowest = INFINITY;
    for (int i = 0; i < c->n; i++) {
        ck_assert(beta[i] >= 0 && beta[i] <= problem->bound);
        double gradient = problem->ridge * (beta[i] - 1) - c->kappa[i];
        for (int j = 0; j < c->n; j++)
            gradient += c->gram[i * c->n + j] * beta[j];
        highest = beta[i] > 0 ? fmax(highest, gradient) : highest;
        lowest = beta[i] < problem->bound ? fmin(lowest, gradient) : lowest;
        sum += beta[i];
    }
    const double rounding = 1e-12 * c->n;
    ck_assert(sum >= problem->min_sum - rounding && sum <= problem->max_sum + rounding);
    highest = sum < problem->max_sum - rounding ? fmax(highest, 0) : highest;
    lowest = sum > problem->min_sum + rounding ? fmin(lowest, 0) : lowest;
    ck_assert_double_le(highest - lowest, 1.01 * problem->tolerance);
}

START_TEST(random_problems_meet_the_kkt_conditions) {
    SCOPED_ARENA(arena);
    const Case c = make_case(&arena, _i);
    double beta[100];
    QpOutcome outcome;
    ck_assert_ok(solve(&(Job){.comm = world()}, &c, beta, &outcome));
    const QpProblem *p = &c.problem;
    ck_assert_msg(outcome.converged && outcome.steps <= 40,
                  "n %d, ridge %g, bound %.10g, sum from %.10g: residual %g after %d steps", c.n,
                  p->ridge, p->bound, p->min_sum, outcome.residual, (int)outcome.steps);
    assert_optimal(&c, beta);
}

static Case ordinary_case(Arena *arena) {
    for (int seed = 0;; seed++) {
        const Case c = make_case(arena, seed);
        if (c.n > 60 && c.problem.ridge == 1 && c.problem.bound > 2 && c.rows[0] != c.rows[c.width])
            return c;
    }
}

START_TEST(a_solve_that_stops_short_says_so) {
    SCOPED_ARENA(arena);
    Case c = ordinary_case(&arena);
    double beta[100];
    QpOutcome outcome;
    c.problem.tolerance = _i ? 1e-300 : c.problem.tolerance;
    c.problem.max_steps = _i ? 1000 : 1;
    ck_assert_ok(solve(&(Job){.comm = world()}, &c, beta, &outcome));
    ck_assert(!outcome.converged && outcome.residual > c.problem.tolerance);
    ck_assert_double_lt(outcome.residual, _i ? 1e-10 : INFINITY);
}

static bool always_stop(void *context, const char *phase, double fraction) {
    (void)context, (void)phase, (void)fraction;
    return true;
}

START_TEST(a_solve_resumes_after_every_step) {
    SCOPED_ARENA(arena);
    const Case c = ordinary_case(&arena);
    double expected[100], beta[100];
    QpOutcome whole, outcome;
    ck_assert_ok(solve(&(Job){.comm = world()}, &c, expected, &whole));
    json_t *identity = json_object();
    const char *path = scratch_path("ipm.h5");
    for (int run = 0; run <= whole.steps; run++) {
        Job job = {.comm = world(), .listener = {.progress = always_stop}};
        ck_assert_ok(checkpoint_open(job.comm, path, identity, NULL, &job.checkpoint));
        ck_assert_int_eq(solve(&job, &c, beta, &outcome),
                         run < whole.steps ? STATUS_STOPPED : STATUS_OK);
        checkpoint_close(&job.checkpoint);
    }
    json_decref(identity);
    ck_assert_int_gt(whole.steps, 2);
    for (int i = 0; i < c.n; i++)
        ck_assert_double_eq_tol(beta[i], expected[i], 1e-11);
}

START_TEST(rows_far_from_the_centre_keep_their_distances) {
    float rows[] = {3e7F, 0.1F, 3e7F, 1.2F};
    const RowMatrix train = own_rows_of(rows, 2, 2);
    const Bandwidths bandwidths = {.count = 1, .sigma = {1}};
    SCOPED(ipm_release) IpmSolver solver = {0};
    ck_assert_ok(ipm_create(&(Job){.comm = world()}, &train, &bandwidths, &solver));
    double column[2];
    grid_multiply(&solver.grid, solver.gram, (double[]){1, 0}, column);
    ck_assert_double_eq_tol(column[1], reference_kernel(&bandwidths, rows, rows + 2, 2), 1e-15);
}

START_TEST(a_table_too_large_for_memory_is_refused_first) {
    const RowMatrix train = {.rows = range_of_rank(world(), 5000000), .width = 4};
    SCOPED(ipm_release) IpmSolver solver = {0};
    ck_assert_int_eq(ipm_create(&(Job){.comm = world()}, &train,
                                &(Bandwidths){.count = 1, .sigma = {1}}, &solver),
                     STATUS_FAILED);
    ck_assert(strstr(error_message(), "not enough memory") && strstr(error_message(), "iterative"));
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, random_problems_meet_the_kkt_conditions, 0,
                        world().size == 1 ? 600 : 30);
    tcase_add_loop_test(tests, a_solve_that_stops_short_says_so, 0, 2);
    tcase_add_test(tests, a_solve_resumes_after_every_step);
    tcase_add_test(tests, rows_far_from_the_centre_keep_their_distances);
    tcase_add_test(tests, a_table_too_large_for_memory_is_refused_first);
}
