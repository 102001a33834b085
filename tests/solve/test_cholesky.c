#include "base/numbers.h"
#include "solve/cholesky.h"
#include "support/parallel.h"

START_TEST(a_system_has_its_known_solution) {
    double matrix[] = {4, NAN, NAN, 2, 10, NAN, -2, 2, 6}, vector[] = {2, 28, 20};
    ck_assert(cholesky_solve_system(3, matrix, vector));
    for (int k = 0; k < 3; k++)
        ck_assert_double_eq_tol(vector[k], k + 1, 1e-14);
    ck_assert(!cholesky_solve_system(2, (double[]){1, 0, 2, 1}, vector));
}

// Its eigenvalues are 1 ± coupling + damping.
typedef struct {
    double coupling, damping, values[4];
    bool fails;
} Pair;

static Status fill(void *context, double damping) {
    Pair *pair = context;
    pair->values[0] = pair->values[3] = 1 + (pair->damping = damping);
    pair->values[2] = pair->coupling;
    return pair->fails ? FAIL("no memory") : STATUS_OK;
}

START_TEST(damping_grows_until_the_matrix_is_definite) {
    Pair pair = {.coupling = 1 + 1e-5};
    const DampedMatrix matrix = {2, pair.values, fill, &pair, 1e-10, .is_on_rank_0 = _i};
    bool is_definite;
    ck_assert_ok(cholesky_factor_damped(world(), matrix, &is_definite));
    ck_assert(is_definite);
    ck_assert_double_eq_tol(pair.damping, 1e-4, 1e-15);
    double vector[] = {1, -1};
    cholesky_solve(2, pair.values, vector);
    if (world().rank == 0 || !matrix.is_on_rank_0)
        ck_assert_double_eq_tol(vector[0], 1 / 9e-5, 1e-6);

    pair.coupling = 3;
    ck_assert_ok(cholesky_factor_damped(world(), matrix, &is_definite));
    ck_assert(!is_definite);
    pair.fails = world().rank == world().size - 1;
    ck_assert(cholesky_factor_damped(world(), matrix, &is_definite) == STATUS_FAILED);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_system_has_its_known_solution);
    tcase_add_loop_test(tests, damping_grows_until_the_matrix_is_definite, 0, 2);
}
