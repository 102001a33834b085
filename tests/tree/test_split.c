#include "support/suite.h"

#include "tree/split.h"

typedef struct {
    SplitRule rule;
    int bins;
    GradientSum histogram[BYTE_BINS], total;
} Case;

// Some bins are empty, and in half of the cases so is that of the missing cells.
static Case make_case(int seed, int bins) {
    Random random = random_stream(random_key(seed, "histogram"), 0);
    Case c = {.rule = {.isa = seed % (isa_chosen() + 1),
                       .residual_step = 0.01,
                       .curvature_step = 0.02,
                       .lasso = seed % 5 ? 0 : 3,
                       .ridge = seed % 7 ? 0.01 : 5,
                       .min_curvature = seed % 11 ? 0.01 : 150,
                       .price = seed % 13 ? 0 : 20},
              .bins = bins};
    for (int bin = 0; bin < bins; bin++) {
        if (random_uniform(&random) < (bin == bins - 1 ? 0.5 : 0.15))
            continue;
        const int64_t curvature = 2000 + random_below(&random, 8000);
        c.histogram[bin] =
            (GradientSum){(int64_t)((double)curvature * (0.3 + random_normal(&random))), curvature};
        c.total.residual += c.histogram[bin].residual;
        c.total.curvature += curvature;
    }
    return c;
}

static GradientSum sum_of(const Case *c, const BinSet *set) {
    GradientSum sum = {0};
    for (int bin = 0; bin < c->bins; bin++) {
        sum.residual += bin_set_has(set, bin) * c->histogram[bin].residual;
        sum.curvature += bin_set_has(set, bin) * c->histogram[bin].curvature;
    }
    return sum;
}

// The penalised loss of rows that get this value, less that at 0.
static double loss_at(const SplitRule *rule, GradientSum sum, double value) {
    return ((double)sum.curvature * rule->curvature_step + rule->ridge) * square(value) / 2 -
           (double)sum.residual * rule->residual_step * value + rule->lasso * fabs(value);
}

static double least_loss(const SplitRule *rule, GradientSum sum) {
    return loss_at(rule, sum, leaf_value(rule, sum));
}

static double gain_of(const Case *c, const BinSet *set) {
    const SplitRule *rule = &c->rule;
    const GradientSum in = sum_of(c, set),
                      out = {c->total.residual - in.residual, c->total.curvature - in.curvature};
    if ((double)min_i64(in.curvature, out.curvature) * rule->curvature_step < rule->min_curvature)
        return 0;
    return least_loss(rule, c->total) - least_loss(rule, in) - least_loss(rule, out) - rule->price;
}

// Returns the gain, after checking that the split is what it says.
static double found_gain(const Case *c, bool is_category) {
    Split split = {0};
    if (!find_split(&c->rule, c->histogram, c->bins, is_category, c->total, &split))
        return 0;
    const GradientSum sum = sum_of(c, &split.bins);
    ck_assert(sum.residual == split.sum.residual && sum.curvature == split.sum.curvature);
    ck_assert_int_le(2 * sum.curvature, c->total.curvature);
    ck_assert_double_eq_tol(split.gain, gain_of(c, &split.bins), 1e-2);
    int changes = 0;
    for (int bin = 0; bin < c->bins; bin++) {
        const bool is_missing = bin == c->bins - 1, is_taken = bin_set_has(&split.bins, bin);
        if ((is_category || is_missing) && c->histogram[bin].curvature == 0 && is_taken)
            ck_abort_msg("the empty bin %d went to the lighter side", bin);
        changes += bin > 0 && !is_missing && is_taken != bin_set_has(&split.bins, bin - 1);
    }
    ck_assert(is_category || changes <= 1);
    Split better = {.gain = split.gain + 1};
    ck_assert(!find_split(&c->rule, c->histogram, c->bins, is_category, c->total, &better));
    ck_assert_double_eq(better.gain, split.gain + 1);
    return split.gain;
}

START_TEST(a_leafs_value_has_the_least_penalised_loss) {
    for (int seed = 0; seed < 70; seed++) {
        const Case c = make_case(seed, 2);
        const double value = leaf_value(&c.rule, c.total), least = least_loss(&c.rule, c.total);
        ck_assert_double_gt(loss_at(&c.rule, c.total, value - 1e-4), least);
        ck_assert_double_gt(loss_at(&c.rule, c.total, value + 1e-4), least);
    }
}

START_TEST(a_number_is_cut_at_the_best_threshold_with_missing_cells_on_either_side) {
    for (int seed = 0; seed < 200; seed++) {
        const Case c = make_case(seed, seed < 6 ? BYTE_BINS : 2 + seed % 37);
        BinSet lower = {0};
        double best = 0;
        for (int bin = 0; bin < c.bins - 1; bin++) {
            bin_set_add(&lower, bin);
            BinSet with_missing = lower;
            bin_set_add(&with_missing, c.bins - 1);
            best = fmax(best, fmax(gain_of(&c, &lower), gain_of(&c, &with_missing)));
        }
        ck_assert_double_eq_tol(found_gain(&c, false), best, 1e-2);
    }
}

// Levels are sorted only roughly, and a bound on a leaf's size can favour a set that is out of
// order.
START_TEST(a_categorys_split_is_near_the_best_of_all_sets_of_levels) {
    for (int seed = 0; seed < 200; seed++) {
        const Case c = make_case(seed, 2 + seed % 8);
        double best = 0, best_single = 0;
        for (int bits = 1; bits < 1 << c.bins; bits++) {
            const double gain = gain_of(&c, &(BinSet){{(uint8_t)bits, (uint8_t)(bits >> 8)}});
            best = fmax(best, gain);
            best_single = bits & (bits - 1) ? best_single : fmax(best_single, gain);
        }
        const double found = found_gain(&c, true);
        ck_assert_double_le(found, best + 1e-2);
        ck_assert_double_ge(found, (c.rule.min_curvature < 1 ? 0.95 * best : best_single) - 1e-2);
    }
}

START_TEST(a_set_of_levels_pays_for_each_but_a_single_level_does_not) {
    Case c = {.rule = {.residual_step = 1, .curvature_step = 1, .min_curvature = 1},
              .bins = 10,
              .total = {0, 10000}};
    for (int bin = 0; bin < c.bins; bin++)
        c.histogram[bin] = (GradientSum){bin % 2 ? 200 : -200, 1000};
    const double all = gain_of(&c, &(BinSet){{0x55, 1}}), single = gain_of(&c, &(BinSet){{1}});
    const double prices[] = {0, 1, 100}, expected[] = {all, all - c.bins, single};
    for (int k = 0; k < LENGTH_OF(prices); k++) {
        Split split = {0};
        c.rule.level_price = prices[k];
        find_split(&c.rule, c.histogram, c.bins, true, c.total, &split);
        ck_assert_double_eq_tol(split.gain, expected[k], 0.5);
    }
}

static double binomial_fit(GradientSum sum) {
    const double ones = (double)sum.residual, rows = (double)sum.curvature, share = ones / rows;
    return share > 0 && share < 1 ? ones * log(share) + (rows - ones) * log(1 - share) : 0;
}

// The ones are rare, and absent below some bin.
START_TEST(counts_are_cut_by_their_exact_likelihood) {
    enum { BINS = 12, MOST = 100 };
    double n_log_n[BINS * MOST] = {0};
    for (int n = 1; n < LENGTH_OF(n_log_n); n++)
        n_log_n[n] = n * log(n);
    Random random = random_stream(random_key(_i, "counts"), 0);
    Case c = {.rule = {.residual_step = 1,
                       .curvature_step = 1,
                       .min_curvature = 60,
                       .price = 1,
                       .cut_price = 0.5,
                       .n_log_n = n_log_n},
              .bins = BINS};
    for (int bin = 0; bin < BINS - 1; bin++) {
        c.histogram[bin].curvature = 5 + random_below(&random, MOST - 5);
        c.histogram[bin].residual = bin < _i ? 0 : random_below(&random, 6);
        c.total.residual += c.histogram[bin].residual;
        c.total.curvature += c.histogram[bin].curvature;
    }
    BinSet lower = {0};
    double best = 0;
    for (int bin = 0; bin < BINS - 1; bin++) {
        bin_set_add(&lower, bin);
        const GradientSum in = sum_of(&c, &lower),
                          out = {c.total.residual - in.residual, c.total.curvature - in.curvature};
        if (min_i64(in.curvature, out.curvature) >= 60)
            best = fmax(best, binomial_fit(in) + binomial_fit(out) - binomial_fit(c.total) - 1.5);
    }
    Split split = {0};
    ck_assert(find_split(&c.rule, c.histogram, BINS, false, c.total, &split) == (best > 0));
    ck_assert_double_eq_tol(split.gain, best, 1e-9);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, counts_are_cut_by_their_exact_likelihood, 0, 12);
    tcase_add_test(tests, a_leafs_value_has_the_least_penalised_loss);
    tcase_add_test(tests, a_number_is_cut_at_the_best_threshold_with_missing_cells_on_either_side);
    tcase_add_test(tests, a_categorys_split_is_near_the_best_of_all_sets_of_levels);
    tcase_add_test(tests, a_set_of_levels_pays_for_each_but_a_single_level_does_not);
}
