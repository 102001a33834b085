#include "base/numbers.h"
#include "solve/line_search.h"
#include "support/parallel.h"

// scale × (length − minimum)², plus an error of `grain` away from 0.
typedef struct {
    double minimum, scale, grain;
    bool hides_slope;
    int trials;
} Parabola;

static Status evaluate(void *context, double length, LinePoint *point) {
    Parabola *p = context;
    p->trials++;
    point->objective = p->scale * square(length - p->minimum) + (length > 0 ? p->grain : 0);
    point->slope = p->hides_slope && length > 0 ? NAN : 2 * p->scale * (length - p->minimum);
    return STATUS_OK;
}

static double search(Parabola *parabola) {
    LinePoint point;
    double length;
    ck_assert_ok(evaluate(parabola, 0, &point));
    parabola->trials = 0;
    ck_assert_ok(line_search((LineSearch){evaluate, parabola, 10, 1e-4}, &point, &length));
    return length;
}

START_TEST(a_good_full_step_is_taken_and_a_long_one_is_cut_to_the_minimum) {
    Parabola good = {.minimum = 0.9, .scale = 1}, short_of_it = {.minimum = 0.3, .scale = 1};
    ck_assert(search(&good) == 1 && good.trials == 1);
    ck_assert_double_eq_tol(search(&short_of_it), 0.3, 1e-15);
    ck_assert_int_eq(short_of_it.trials, 2);
}

START_TEST(without_slopes_the_step_is_halved) {
    ck_assert(search(&(Parabola){.minimum = 0.1, .scale = 1, .hides_slope = true}) == 0.125);
}

START_TEST(the_slope_vouches_for_a_fall_that_rounding_hides) {
    Parabola flat = {.minimum = 1, .scale = 1e-12, .grain = 1e-8};
    ck_assert(search(&flat) == 1);
    flat.grain = 1e-3;
    ck_assert(search(&flat) == 0 && flat.trials == 10);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_good_full_step_is_taken_and_a_long_one_is_cut_to_the_minimum);
    tcase_add_test(tests, without_slopes_the_step_is_halved);
    tcase_add_test(tests, the_slope_vouches_for_a_fall_that_rounding_hides);
}
