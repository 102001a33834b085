#include "solve/entropy.h"
#include "support/parallel.h"

#include <string.h>

// The features are the constant, whether the row is every fourth, and a number.
enum { ROWS = 1000, SIZE = 3 };

static double feature(int64_t row, int k) {
    return k == 0 ? 1 : k == 1 ? row % 4 == 0 : sin((double)row);
}

static double own_weight(int64_t row) {
    return row % 2 ? 0.5 : 1.5;
}

static double offset(int64_t row) {
    return cos(3.0 * (double)row);
}

typedef struct {
    EntropyProblem problem;
    RowRange own;
    int64_t first;
    double theta[SIZE], weights[ROWS], offsets[ROWS], ratios[ROWS], state[64];
    EntropyOutcome outcome;
} Rows;

static double score_of(const double *theta, int64_t row) {
    return theta[0] + theta[1] * feature(row, 1) + theta[2] * feature(row, 2);
}

static void set_theta(void *rows, const double *theta) {
    memcpy(((Rows *)rows)->theta, theta, SIZE * sizeof *theta);
}

static int load_scores(void *context, int64_t first, double *scores) {
    Rows *rows = context;
    const int count = (int)min_i64(37, rows->own.count - first);
    rows->first = rows->own.first + first;
    for (int i = 0; i < count; i++)
        scores[i] = score_of(rows->theta, rows->first + i);
    return count;
}

static void exponentiate(void *rows, int count, double *values) {
    (void)rows;
    for (int i = 0; i < count; i++)
        values[i] = exp(values[i]);
}

static void add_sums(void *rows, int count, const double *weights, FixedSums sums) {
    for (int k = 0; k < SIZE; k++) {
        double terms[ENTROPY_TILE_ROWS];
        for (int i = 0; i < count; i++)
            terms[i] = weights[i] * feature(((Rows *)rows)->first + i, k);
        fixed_sums_add_all(&sums, k, terms, count);
    }
}

static void finish_sums(void *rows, const double *totals, double *sums) {
    (void)rows;
    memcpy(sums, totals, SIZE * sizeof *sums);
}

// Quasi-Newton gets a small sample of the rows.
static Status add_gram(void *rows, const double *theta, double *gram, double *diagonal) {
    const EntropyProblem *p = &((Rows *)rows)->problem;
    const int count = p->method == ENTROPY_NEWTON ? ROWS : 30;
    for (int i = 0; i < count && p->comm.rank == 0; i++) {
        const double ratio = exp(p->offset_factor * offset(i) + score_of(theta, i));
        const double curvature = own_weight(i) * (ratio < p->bound ? ratio : 1e-3) / count;
        for (int j = 0; j < SIZE; j++) {
            diagonal[j] += curvature * square(feature(i, j));
            for (int k = 0; k <= j && j < p->dense_size; k++)
                gram[j * p->dense_size + k] += curvature * feature(i, j) * feature(i, k);
        }
    }
    return STATUS_OK;
}

static void prepare(Comm comm, EntropyMethod method, const double *target, const double *precisions,
                    Rows *rows) {
    static const EntropyOperations operations = {set_theta, load_scores, exponentiate,
                                                 add_sums,  finish_sums, add_gram};
    *rows = (Rows){.own = range_of_rank(comm, ROWS)};
    ck_assert(entropy_state_size(SIZE) <= LENGTH_OF(rows->state));
    for (int64_t i = 0; i < rows->own.count; i++) {
        rows->weights[i] = own_weight(rows->own.first + i);
        rows->offsets[i] = offset(rows->own.first + i);
    }
    rows->problem = (EntropyProblem){.comm = comm,
                                     .operations = &operations,
                                     .rows = rows,
                                     .size = SIZE,
                                     .sum_count = SIZE,
                                     .dense_size = method == ENTROPY_NEWTON ? SIZE : 2,
                                     .row_count = rows->own.count,
                                     .weights = rows->weights,
                                     .offsets = rows->offsets,
                                     .offset_factor = 0.5,
                                     .total_weight = ROWS,
                                     .target = target,
                                     .precisions = precisions,
                                     .bound = 3,
                                     .method = method,
                                     .jitter = 1e-10,
                                     .damping = 1e-12,
                                     .tolerance = method == ENTROPY_NEWTON ? 1e-11 : 1e-7,
                                     .max_steps = 50};
}

static Status solve(Rows *rows) {
    return entropy_solve(&rows->problem, rows->state, rows->ratios, &rows->outcome);
}

static void assert_same_theta(Rows *a, Rows *b) {
    for (int k = 0; k < SIZE; k++)
        ck_assert(entropy_theta(a->state)[k] == entropy_theta(b->state)[k]);
}

static const double TARGET[SIZE] = {1, 0.6, 0.3}, PRECISIONS[SIZE] = {0, 0.01, 0.1};

// The problem is strictly convex, so only its solution has this form and these gaps.
START_TEST(the_solution_meets_its_conditions_on_any_ranks) {
    static Rows rows, alone;
    prepare(world(), _i, TARGET, PRECISIONS, &rows);
    prepare(comm_wrap(MPI_COMM_SELF), _i, TARGET, PRECISIONS, &alone);
    ck_assert_ok(solve(&rows));
    ck_assert_ok(solve(&alone));
    ck_assert(rows.outcome.converged);
    assert_same_theta(&rows, &alone);
    const double *theta = entropy_theta(rows.state), tolerance = 10 * rows.problem.tolerance;
    double means[SIZE] = {0}, squares = 0;
    int at_bound = 0;
    for (int i = 0; i < ROWS; i++) {
        const double ratio = fmin(3, exp(offset(i) / 2 + score_of(theta, i)));
        ck_assert_double_eq_tol(alone.ratios[i], ratio, tolerance);
        ck_assert(!range_holds(rows.own, i) || rows.ratios[i - rows.own.first] == alone.ratios[i]);
        at_bound += ratio == 3;
        squares += square(own_weight(i) * ratio);
        for (int k = 0; k < SIZE; k++)
            means[k] += own_weight(i) * ratio * feature(i, k) / ROWS;
    }
    ck_assert_int_gt(at_bound, 0);
    for (int k = 0; k < SIZE; k++)
        ck_assert_double_eq_tol(TARGET[k] - means[k], PRECISIONS[k] * theta[k], tolerance);
    ck_assert_double_eq_tol(rows.outcome.effective_rows, square(ROWS) / squares, 1e-3);
}

// Every fourth row holds 3/8 of the weight, and an overwhelming penalty leaves the number free.
START_TEST(one_share_has_a_closed_form) {
    static Rows rows;
    prepare(world(), ENTROPY_NEWTON, TARGET, (double[]){0, 0, 1e15}, &rows);
    rows.problem.offset_factor = 0;
    ck_assert_ok(solve(&rows));
    for (int64_t i = 0; i < rows.own.count; i++)
        ck_assert_double_eq_tol(rows.ratios[i], (rows.own.first + i) % 4 ? 0.64 : 1.6, 1e-10);
}

START_TEST(a_target_that_no_weights_meet_is_given_up_early) {
    static Rows rows;
    prepare(world(), ENTROPY_NEWTON, (double[]){1, 0.6, 0.99}, (double[SIZE]){0}, &rows);
    ck_assert_ok(solve(&rows));
    ck_assert(!rows.outcome.converged && rows.outcome.steps < 10);
}

static bool ask_to_stop(void *context, const char *phase, double fraction) {
    (void)context, (void)phase, (void)fraction;
    return world().rank == world().size - 1;
}

START_TEST(stopping_at_every_step_changes_nothing) {
    static Rows rows, unbroken;
    static Job job;
    job = (Job){.comm = world(), .listener.progress = ask_to_stop};
    prepare(world(), _i, TARGET, PRECISIONS, &rows);
    prepare(world(), _i, TARGET, PRECISIONS, &unbroken);
    rows.problem.job = &job;
    ck_assert_ok(solve(&unbroken));
    for (int step = 0; step < unbroken.outcome.steps; step++)
        ck_assert(solve(&rows) == STATUS_STOPPED);
    ck_assert_ok(solve(&rows));
    ck_assert_int_gt(rows.outcome.steps, 2);
    assert_same_theta(&rows, &unbroken);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_solution_meets_its_conditions_on_any_ranks, 0, 2);
    tcase_add_test(tests, one_share_has_a_closed_form);
    tcase_add_test(tests, a_target_that_no_weights_meet_is_given_up_early);
    tcase_add_loop_test(tests, stopping_at_every_step_changes_nothing, 0, 2);
}
