#include "base/exact_sum.h"
#include "comm/partition.h"
#include "stats/fixed_sum.h"
#include "support/parallel.h"

enum { TERMS = 300000 };

// Their sum is far beyond what the small part of a FixedSums holds exactly.
static double term_at(int64_t i) {
    return FIXED_MAX_TERM * (0x1p-53 * (double)(mix_bits(i) >> 11) - 0.1);
}

static double sum_on(Comm comm, bool is_fine, int block) {
    SCOPED_ARENA(arena);
    FixedSums sums = fixed_sums_alloc(&arena, 2, is_fine);
    const RowRange own = range_of_rank(comm, TERMS);
    for (int64_t first = 0; first < own.count; first += block) {
        double terms[256];
        const int count = (int)min_i64(block, own.count - first);
        for (int i = 0; i < count; i++)
            terms[i] = term_at(own.first + first + i);
        fixed_sums_add_all(&sums, 1, terms, count);
        fixed_sums_carry(&sums, count);
    }
    fixed_sums_finish(comm, &sums);
    ck_assert(sums.values[0] == 0);
    return sums.values[1];
}

START_TEST(a_sum_is_near_the_exact_one_and_hides_ranks_and_blocks) {
    const bool is_fine = _i;
    ExactSum exact = {0};
    for (int64_t i = 0; i < TERMS; i++)
        exact_sum_add(&exact, term_at(i));
    const double found = sum_on(world(), is_fine, 256);
    ck_assert_double_eq_tol(found, exact_sum_value(&exact), is_fine ? 1e-6 : 1e-4);
    ck_assert(found == sum_on(comm_wrap(MPI_COMM_SELF), is_fine, 7));
}

START_TEST(only_fine_sums_keep_small_terms) {
    SCOPED_ARENA(arena);
    FixedSums sums = fixed_sums_alloc(&arena, 1, true);
    for (int i = 0; i < 1000; i++)
        fixed_sums_add(sums, 0, 1e-9);
    fixed_sums_finish(world(), &sums);
    ck_assert_double_eq_tol(sums.values[0] / world().size, 1e-6, 1000 * 0x1p-49);
    ck_assert(fixed_point(1e-9) == 0);
    fixed_sums_clear(&sums);
    fixed_sums_finish(world(), &sums);
    ck_assert(sums.values[0] == 0);
}

START_TEST(a_scale_is_the_finest_that_cannot_overflow) {
    const double largest[] = {1e-200, 0.3, 1, 1000, 1e300}, terms = 1e6;
    for (int i = 0; i < LENGTH_OF(largest); i++) {
        const double total =
            terms * (double)fixed_steps(largest[i], fixed_scale(largest[i], terms));
        ck_assert(total > 0x1p61 && total <= 0x1p62);
    }
    ck_assert(fixed_steps(0, fixed_scale(0, terms)) == 0);
    ck_assert(terms * (double)fixed_steps(1.7e308, fixed_scale(1.7e308, terms)) < 0x1p62);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_sum_is_near_the_exact_one_and_hides_ranks_and_blocks, 0, 2);
    tcase_add_test(tests, only_fine_sums_keep_small_terms);
    tcase_add_test(tests, a_scale_is_the_finest_that_cannot_overflow);
}
