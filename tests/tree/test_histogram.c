// The histograms against plain sums, and the loss of several classes against finite differences.
#include "support/binned_toy.h"

#include "boost/losses.h"
#include "tree/histogram.h"

enum { COLUMNS = 7, BINS = 6, LEAVES = 4, LEAF_BINS = COLUMNS * BINS };

// Every third column has a usual bin. From leaf 0 on, all rows are in the root.
START_TEST(usual_bins_get_what_the_others_leave) {
    const int first = _i, begin = 37, end = 450;
    static uint8_t bins[2 * COLUMNS * BINNED_TILE];
    static BinnedColumn of[COLUMNS];
    Random random = random_stream(random_key(0, "histograms"), _i);
    TileState state;
    SummedColumn columns[COLUMNS];
    PackedSum packed[LEAVES * LEAF_BINS] = {0}, totals[LEAVES] = {0};
    PackedHistograms summing = {COLUMNS, 0, columns, LEAF_BINS, packed, totals};
    for (int c = 0, sparse = COLUMNS; c < COLUMNS; c++) {
        of[c].mapper.missing_bin = BINS - 1;
        of[c].shares[c % BINS] = c % 3 ? 0.5F : 0.9F;
        for (int i = 0; i < BINNED_TILE; i++)
            bins[c * BINNED_TILE + i] =
                (uint8_t)(random_uniform(&random) < 0.8 ? c % BINS : random_below(&random, BINS));
        const SummedColumn column = summed_column((BinnedColumns){COLUMNS, of}, c, c * BINS);
        columns[column.usual < 0 ? summing.dense_count++ : --sparse] = column;
    }
    ck_assert_int_eq(summing.dense_count, 4);
    GradientSum found[LEAVES * LEAF_BINS] = {0}, expected[LEAVES * LEAF_BINS] = {0};
    for (int i = 0; i < BINNED_TILE; i++) {
        const int residual = (int)random_below(&random, 60000) - 30000,
                  curvature = (int)random_below(&random, 60000);
        state.pairs[i] = residual * 65536 + curvature;
        state.leaves[i] = first > 0 ? (uint8_t)random_below(&random, LEAVES) : 0;
        for (int c = 0; c < COLUMNS && i >= begin && i < end && state.leaves[i] >= first; c++) {
            GradientSum *sum = &expected[(state.leaves[i] - first) * LEAF_BINS + c * BINS +
                                         bins[c * BINNED_TILE + i]];
            sum->residual += residual, sum->curvature += curvature;
        }
    }
    const TileRows rows = {isa_chosen(), bins, begin, end, 0};
    if (first == 0)
        histograms_add_root(&summing, state.pairs, rows);
    else
        histograms_add_leaves(&summing, &state, first, rows);
    histograms_unpack(&summing, LEAVES, found);
    ck_assert_mem_eq(found, expected, sizeof found);
}
END_TEST

static double cross_entropy(double own, double others, bool is_own) {
    return log(exp(own) + exp(others)) - (is_own ? own : others);
}

START_TEST(a_class_has_the_derivatives_of_the_cross_entropy) {
    const double own = 0.3, others = 1.1, step = 1e-3, at = cross_entropy(own, others, _i),
                 above = cross_entropy(own + step, others, _i),
                 below = cross_entropy(own - step, others, _i);
    const float score = (float)-cross_entropy(own, others, true), label = (float)_i;
    float residual, curvature;
    softmax_loss().derivatives(1, &score, &label, &residual, &curvature);
    ck_assert_double_eq_tol(residual, (below - above) / (2 * step), 1e-5);
    ck_assert_double_eq_tol(curvature, (above + below - 2 * at) / square(step), 1e-5);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, usual_bins_get_what_the_others_leave, 0, 3);
    tcase_add_loop_test(tests, a_class_has_the_derivatives_of_the_cross_entropy, 0, 2);
}
