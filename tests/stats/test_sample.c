#include "support/tables.h"

#include "stats/sample.h"

enum { ROWS = 300 };

// Each row holds its own number.
static RowMatrix numbered(Comm comm, float first, float *whole) {
    const RowRange rows = range_of_rank(comm, ROWS);
    for (int i = 0; i < ROWS; i++)
        whole[i] = first + (float)i;
    return (RowMatrix){.rows = rows, .width = 1, .values = whole + rows.first};
}

START_TEST(every_row_is_as_likely_and_none_comes_twice) {
    enum { DRAWS = 200, TAKEN = 60 };
    float whole[ROWS], sample[TAKEN];
    const RowMatrix table = numbered(world(), 0, whole);
    int times[ROWS] = {0}, last[ROWS] = {0};
    for (int draw = 1; draw <= DRAWS; draw++) {
        ck_assert_ok(uniform_sample(world(), row_source_of(&table), random_key(draw, "sample"),
                                    TAKEN, sample));
        for (int i = 0; i < TAKEN; i++) {
            if (last[(int)sample[i]] == draw)
                ck_abort_msg("row %g came twice", sample[i]);
            last[(int)sample[i]] = draw, times[(int)sample[i]]++;
        }
    }
    const double share = (double)TAKEN / ROWS;
    double chi_square = 0;
    for (int i = 0; i < ROWS; i++)
        chi_square += square(times[i] - DRAWS * share) / (DRAWS * share * (1 - share));
    ck_assert_double_eq_tol(chi_square, ROWS, 4 * sqrt(2.0 * ROWS));
}

START_TEST(a_whole_sample_repeats_each_row_as_its_weight_counts) {
    float whole[ROWS], sample[ROWS];
    double weights[ROWS];
    int times[ROWS] = {0};
    RowMatrix table = numbered(world(), 0, whole);
    for (int i = 0; i < ROWS; i++)
        weights[i] = i % 3;
    table.weights = weights + table.rows.first;
    table.counted_rows = ROWS;
    ck_assert_ok(weighted_sample(world(), &table, random_key(0, "sample"), ROWS, sample));
    for (int i = 0; i < ROWS; i++)
        times[(int)sample[i]]++;
    for (int i = 0; i < ROWS; i++)
        ck_assert_int_eq(times[i], i % 3);
}

START_TEST(ranks_do_not_change_a_pooled_sample) {
    enum { TAKEN = 100 };
    float wholes[2][ROWS], samples[2][TAKEN];
    for (int is_alone = 0; is_alone < 2; is_alone++) {
        const Comm comm = is_alone ? comm_wrap(MPI_COMM_SELF) : world();
        const RowMatrix train = numbered(comm, 0, wholes[0]),
                        test = numbered(comm, ROWS, wholes[1]);
        ck_assert_ok(
            pooled_sample(comm, &train, &test, random_key(0, "sample"), TAKEN, samples[is_alone]));
    }
    ck_assert_mem_eq(samples[0], samples[1], sizeof samples[0]);
    ck_assert(samples[0][30] < ROWS && samples[0][TAKEN - 30] >= ROWS);
}

// One row in fifty holds most of the fitted weight.
static PrioritySample by_priority(Comm comm, uint64_t seed, int rows, Arena *arena) {
    float whole[ROWS];
    double fitted[ROWS];
    for (int i = 0; i < ROWS; i++)
        fitted[i] = i % 50 == 0 ? 200 : 1;
    const RowMatrix table = numbered(comm, 0, whole);
    PrioritySample wide, narrow;
    ck_assert_ok(priority_sample(comm, &table, fitted + table.rows.first,
                                 random_key(seed, "sample"), 2 * rows, arena, &wide));
    ck_assert_ok(priority_narrow(comm, &wide, rows, arena, &narrow));
    float *values;
    ck_assert_ok(priority_gather(comm, &narrow, &table, arena, &values));
    for (int i = 0; i < narrow.count; i++)
        if (values[i] != (float)narrow.rows[i] || wide.rows[narrow.places[i]] != narrow.rows[i])
            ck_abort_msg("row %d is misplaced", i);
    return narrow;
}

START_TEST(a_priority_sample_stands_for_both_weightings) {
    enum { DRAWS = 100, TAKEN = 60 };
    double plain = 0, weighted = 0;
    for (int draw = 0; draw < DRAWS; draw++) {
        SCOPED_ARENA(arena);
        const PrioritySample sample = by_priority(world(), draw, TAKEN, &arena);
        int heavy = 0;
        for (int i = 0; i < sample.count; i++) {
            const bool is_heavy = sample.rows[i] % 50 == 0;
            heavy += is_heavy;
            plain += is_heavy ? sample.plain[i] : 0;
            weighted += is_heavy ? sample.weighted[i] : 0;
        }
        ck_assert(sample.count == TAKEN && !sample.is_whole && heavy == ROWS / 50);
    }
    ck_assert_double_eq_tol(plain / DRAWS, 1 / 50.0, 0.002);
    ck_assert_double_eq_tol(weighted / DRAWS, 200 / 249.0, 0.01);
}

START_TEST(ranks_do_not_change_a_priority_sample) {
    SCOPED_ARENA(arena);
    const PrioritySample shared = by_priority(world(), 0, 60, &arena),
                         alone = by_priority(comm_wrap(MPI_COMM_SELF), 0, 60, &arena);
    ck_assert_mem_eq(shared.rows, alone.rows, 60 * sizeof *alone.rows);
    ck_assert_mem_eq(shared.weighted, alone.weighted, 60 * sizeof *alone.weighted);
    ck_assert(by_priority(world(), 0, ROWS, &arena).is_whole);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_priority_sample_stands_for_both_weightings);
    tcase_add_test(tests, ranks_do_not_change_a_priority_sample);
    tcase_add_test(tests, every_row_is_as_likely_and_none_comes_twice);
    tcase_add_test(tests, a_whole_sample_repeats_each_row_as_its_weight_counts);
    tcase_add_test(tests, ranks_do_not_change_a_pooled_sample);
}
