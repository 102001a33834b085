#include "base/random.h"
#include "solve/cholesky.h"
#include "solve/lbfgs.h"
#include "solve/spectrum.h"
#include "support/parallel.h"

#include <math.h>
#include <string.h>

enum { MOST = 70 };

// The matrix is a sum of `rank` outer products, so it may have many eigenvalues of 0.
START_TEST(it_gives_the_determinant_and_the_inverse_of_a_shifted_matrix) {
    const int order = (const int[]){1, 2, 9, MOST}[_i % 4], rank = (const int[]){0, 3, 90}[_i / 4];
    double matrix[MOST * MOST] = {0}, shifted[MOST * MOST], given[MOST] = {0}, vector[MOST] = {0},
                         values[MOST], work[SPECTRUM_WORK_PER_ROW * MOST];
    Random random = random_stream(random_key(_i, "matrix"), 0);
    for (int r = 0; r <= rank; r++) {
        for (int k = 0; k < order; k++)
            vector[k] = given[k] = random_uniform(&random) - 0.3;
        for (int k = 0; k < order * order && r < rank; k++)
            matrix[k] += given[k / order] * given[k % order];
    }
    for (int k = 0; k < order * order; k++)
        shifted[k] = matrix[k] + (k / order == k % order ? 0.5 : 0);
    ck_assert(spectrum_of(order, matrix, values, vector, work));

    double solved[MOST], log_determinants = 0, form = 0;
    ck_assert(cholesky_solve_system(order, shifted, memcpy(solved, given, order * sizeof *given)));
    for (int k = 0; k < order; k++) {
        log_determinants += log(values[k] + 0.5) - 2 * log(shifted[k * order + k]);
        form += vector[k] * vector[k] / (values[k] + 0.5);
    }
    ck_assert_double_eq_tol(log_determinants, 0, 1e-9);
    ck_assert_double_eq_tol(form, ordered_dot(order, given, solved), 1e-9);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, it_gives_the_determinant_and_the_inverse_of_a_shifted_matrix, 0, 12);
}
