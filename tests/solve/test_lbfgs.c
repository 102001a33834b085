#include "base/numbers.h"
#include "solve/lbfgs.h"
#include "support/parallel.h"

enum { SIZE = 5, DEPTH = 3, PAIRS = 7 };

static void divide_by_diagonal(const void *context, double *vector) {
    for (int k = 0; k < SIZE; k++)
        vector[k] /= ((const double *)context)[k];
}

// H ← (I − ρ s yᵀ) H (I − ρ y sᵀ) + ρ s sᵀ
static void update_inverse(double inverse[SIZE][SIZE], const double *s, const double *y) {
    double hy[SIZE] = {0}, sy = 0, yhy = 0;
    for (int j = 0; j < SIZE; j++) {
        for (int k = 0; k < SIZE; k++)
            hy[j] += inverse[j][k] * y[k];
        sy += s[j] * y[j];
        yhy += y[j] * hy[j];
    }
    for (int j = 0; j < SIZE; j++)
        for (int k = 0; k < SIZE; k++)
            inverse[j][k] += ((1 + yhy / sy) * s[j] * s[k] - s[j] * hy[k] - hy[j] * s[k]) / sy;
}

START_TEST(the_direction_is_that_of_dense_bfgs_on_the_latest_pairs) {
    const double diagonal[SIZE] = {1, 2, 3, 4, 5}, gradient[SIZE] = {1, -2, 0.5, 3, -1};
    double rings[2][DEPTH * SIZE], inverse[SIZE][SIZE] = {0}, direction[SIZE], decrement = 0;
    Lbfgs memory = {SIZE, DEPTH, rings[0], rings[1], 0};
    for (int k = 0; k < SIZE; k++)
        inverse[k][k] = 1 / diagonal[k];
    for (int pair = 0; pair < _i; pair++) {
        double s[SIZE], y[SIZE], uphill[SIZE];
        for (int k = 0; k < SIZE; k++) {
            s[k] = sin(1 + pair * pair + 3 * k * (pair + 1));
            y[k] = (2 + cos(k + pair)) * s[k];
            uphill[k] = -y[k];
        }
        lbfgs_remember(&memory, s, y);
        lbfgs_remember(&memory, s, uphill);
        if (pair >= _i - DEPTH)
            update_inverse(inverse, s, y);
    }
    const double found =
        lbfgs_direction(&memory, gradient, divide_by_diagonal, diagonal, direction);
    for (int j = 0; j < SIZE; j++) {
        double expected = 0;
        for (int k = 0; k < SIZE; k++)
            expected -= inverse[j][k] * gradient[k];
        ck_assert_double_eq_tol(direction[j], expected, 1e-13);
        decrement -= gradient[j] * expected;
    }
    ck_assert_double_eq_tol(found, decrement, 1e-12);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_direction_is_that_of_dense_bfgs_on_the_latest_pairs, 0,
                        PAIRS + 1);
}
