#include "support/suite.h"

#include "base/isa.h"
#include "base/numbers.h"
#include "base/random.h"
#include "stats/bins.h"

#include <stdlib.h>

START_TEST(a_numbers_bin_counts_the_edges_below_it) {
    BinMapper mapper = bins_without_edges(false, 999);
    for (int edges = 0; edges <= MAX_BIN_EDGES + 1; bins_add_edge(&mapper, edges++)) {
        const int kept = edges < MAX_BIN_EDGES ? edges : MAX_BIN_EDGES;
        if (edges > 0)
            bins_add_edge(&mapper, kept - 1);
        ck_assert_int_eq(mapper.edge_count, kept);
        for (int half = -1; half <= 2 * edges + 2; half++) {
            int below = 0;
            for (int k = 0; k < kept; k++)
                below += 2 * k < half;
            if (bin_of(&mapper, (float)half / 2) != below)
                ck_abort_msg("%g among %d edges", half / 2.0, kept);
        }
        ck_assert_int_eq(bin_of(&mapper, NAN), 999);
    }
}

// On edges, between and beyond them, for every number of edges that a byte has room for.
START_TEST(many_cells_get_the_bins_that_each_would_alone) {
    enum { COUNT = 1100, STRIDE = 3 };
    const bool is_category = _i % 2;
    const float odd[] = {NAN, INFINITY, -INFINITY, -0.0F, 1e30F};
    float cells[COUNT * STRIDE];
    for (int i = 0; i < COUNT * STRIDE; i++)
        cells[i] = i % 13 ? (float)(i / STRIDE * 37 % 520 - 4) / 2 : odd[i % LENGTH_OF(odd)];
    setenv("MMD_DIST_ISA", isa_name(_i / 2), true);
    BinMapper mapper = bins_without_edges(is_category, 255);
    for (int edges = 0; edges < 255; bins_add_edge(&mapper, edges++)) {
        uint8_t bins[COUNT + 1];
        const int count = edges % 16 == 5 ? edges : COUNT - edges % 17;
        bins[count] = 77;
        bin_cells(&mapper, cells + 1, STRIDE, count, bins);
        for (int i = 0; i < count; i++)
            if (bins[i] != bin_of(&mapper, cells[1 + i * STRIDE]))
                ck_abort_msg("%g among %d edges", cells[1 + i * STRIDE], edges);
        ck_assert_int_eq(bins[count], 77);
    }
    unsetenv("MMD_DIST_ISA");
}

START_TEST(quantile_bins_hold_equal_shares_and_ties_share_one) {
    enum { COUNT = 1001, EDGES = 11 };
    double sorted[COUNT];
    float cells[2 * COUNT];
    uint8_t bins[COUNT];
    int rows[EDGES + 1] = {0};
    for (int64_t i = 0; i < COUNT; i++)
        sorted[i] = cells[2 * i] = i <= 300 ? 0 : expf((float)i / 50);
    const BinMapper mapper = bins_at_quantiles(sorted, COUNT, EDGES, EDGES);
    bin_cells(&mapper, cells, 2, COUNT, bins);
    for (int i = 0; i < COUNT; i++)
        rows[bins[i]]++;
    ck_assert_int_eq(mapper.edge_count, 8);
    for (int bin = 0; bin <= EDGES; bin++)
        ck_assert_int_eq(rows[bin], bin == 0 ? 301 : bin < 8 ? 100 : 0);
}

START_TEST(the_commonest_levels_have_a_bin_each) {
    enum { LEVELS = 40 };
    Random random = random_stream(random_key(_i, "levels"), 0);
    const int most = (int)random_below(&random, LEVELS + 5);
    double counts[LEVELS];
    for (int level = 0; level < LEVELS; level++)
        counts[level] = (double)random_below(&random, 1 + _i % 7);
    const BinMapper mapper = bins_of_commonest(counts, LEVELS, most, 255);
    for (int level = 0, next = 0; level < LEVELS; level++) {
        int rank = 0;
        for (int other = 0; other < LEVELS; other++)
            rank +=
                counts[other] > counts[level] || (counts[other] == counts[level] && other < level);
        const int expected = rank < most && counts[level] > 0 ? next++ : mapper.edge_count;
        ck_assert_int_eq(bin_of(&mapper, (float)level), expected);
    }
    ck_assert_int_eq(bin_of(&mapper, NAN), 255);
}

START_TEST(listed_levels_have_bins_in_the_order_of_their_codes) {
    const BinMapper mapper = bins_of_levels((int[]){70, 3, 12}, 3, 9);
    const float cells[] = {3, 12, 70, 0, 13, 71, NAN};
    const int expected[] = {0, 1, 2, 3, 3, 3, 9};
    for (int i = 0; i < LENGTH_OF(cells); i++)
        ck_assert_int_eq(bin_of(&mapper, cells[i]), expected[i]);
}

START_TEST(steps_are_rounded_up_to_decimals_or_units_of_time) {
    const double wanted[] = {0.011, 0.2, 3, 50.5, 4000, 86400 * 30.0};
    const double decimal[] = {0.02, 0.2, 5, 100, 5000, 5e6};
    const double seconds[] = {0.02, 0.2, 5, 60, 7200, 86400 * 50.0};
    for (int i = 0; i < LENGTH_OF(wanted); i++) {
        ck_assert_double_eq_tol(round_step(false, wanted[i]) / decimal[i], 1, 1e-12);
        ck_assert_double_eq_tol(round_step(true, wanted[i]) / seconds[i], 1, 1e-12);
    }
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, listed_levels_have_bins_in_the_order_of_their_codes);
    tcase_add_test(tests, steps_are_rounded_up_to_decimals_or_units_of_time);
    tcase_add_test(tests, a_numbers_bin_counts_the_edges_below_it);
    tcase_add_loop_test(tests, many_cells_get_the_bins_that_each_would_alone, 0,
                        2 * ((int)isa_chosen() + 1));
    tcase_add_test(tests, quantile_bins_hold_equal_shares_and_ties_share_one);
    tcase_add_loop_test(tests, the_commonest_levels_have_a_bin_each, 0, 50);
}
