#include "stats/distributions.h"
#include "support/parallel.h"

START_TEST(the_normal_has_its_tabled_values) {
    const double scores[] = {0, 0.674490, 1.281552, 1.959964, 2.241403},
                 shares[] = {0.5, 0.75, 0.9, 0.975, 0.9875};
    for (int i = 0; i < LENGTH_OF(scores); i++) {
        ck_assert_double_eq_tol(normal_cdf(scores[i]), shares[i], 1e-6);
        ck_assert_double_eq_tol(normal_cdf(-scores[i]), 1 - shares[i], 1e-6);
        ck_assert_double_eq_tol(normal_score(shares[i]), scores[i], 0.01);
        ck_assert_double_eq_tol(normal_score(1 - shares[i]), -scores[i], 0.01);
    }
    ck_assert(isfinite(normal_score(0)) && isfinite(normal_score(1)));
}

START_TEST(students_t_has_its_tabled_values) {
    const double dofs[] = {1, 2, 3, 5, 10, 30, INFINITY},
                 quantiles[] = {12.7062, 4.30265, 3.18245, 2.57058, 2.22814, 2.04227, 1.95996};
    for (int i = 0; i < LENGTH_OF(dofs); i++)
        ck_assert_double_eq_tol(student_t_975(dofs[i]) / quantiles[i], 1,
                                dofs[i] < 5 ? 0.01 : 2e-4);
}

// The tail is erfc(√(x/2)) at one degree of freedom, and exp(−x/2) at two.
START_TEST(the_evidence_bounds_the_tail_of_chi_square) {
    for (int x = 3; x < 1000; x *= 2) {
        const double tails[] = {-log(erfc(sqrt(x / 2.0))), x / 2.0};
        for (int dof = 1; dof <= 2; dof++) {
            const double slack = tails[dof - 1] - chi_square_evidence(x, dof);
            ck_assert(slack > 0 && slack < 1.2 + log(x));
        }
    }
    ck_assert(chi_square_evidence(4, 5) == 0 && chi_square_evidence(4, 0) == 0);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_normal_has_its_tabled_values);
    tcase_add_test(tests, students_t_has_its_tabled_values);
    tcase_add_test(tests, the_evidence_bounds_the_tail_of_chi_square);
}
