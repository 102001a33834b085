#include "comm/memory.h"
#include "comm/rows.h"
#include "comm/select.h"
#include "comm/sort.h"
#include "support/parallel.h"

// The first leaves ranks with no rows.
static const int64_t totals[] = {1, 5, 100};
enum { MAX = 100 };

static RowSource squares(int64_t total, int64_t *values) {
    const RowRange share = range_of_rank(world(), total);
    for (int64_t i = 0; i < share.count; i++)
        values[i] = (share.first + i) * (share.first + i);
    return (RowSource){.rows = share, .row_bytes = sizeof(int64_t), .data = values};
}

START_TEST(shares_tile_the_rows_and_know_their_owners) {
    static const int64_t sizes[] = {0, 3, 64, 1000, 5000000001};
    int64_t next = 0;
    for (int part = 0; part < 7; part++) {
        const RowRange share = range_of_part(sizes[_i], part, 7);
        ck_assert_int_eq(share.first, next);
        next += share.count;
        if (share.count > 0) {
            ck_assert_int_eq(range_owner(sizes[_i], share.first, 7), part);
            ck_assert_int_eq(range_owner(sizes[_i], next - 1, 7), part);
        }
    }
    ck_assert_int_eq(next, sizes[_i]);
}
END_TEST

START_TEST(listed_rows_arrive_in_order) {
    int64_t values[MAX], rows[20], out[MAX];
    const RowSource source = squares(totals[_i], values);
    for (int is_shared = 0; is_shared < 2; is_shared++) {
        Random random = random_stream(random_key(_i, "rows"), is_shared ? 0 : world().rank);
        const int count = !is_shared && world().rank == 1 ? 0 : 20;
        for (int i = 0; i < count; i++)
            rows[i] = random_below(&random, totals[_i]);
        ck_assert_ok((is_shared ? rows_gather : rows_fetch)(world(), source, rows, count, out));
        for (int i = 0; i < count; i++)
            ck_assert_int_eq(out[i], rows[i] * rows[i]);
    }
    int64_t collected[20] = {0};
    ck_assert_ok(rows_collect(world(), source, rows, 20, world().rank == 0 ? collected : NULL));
    for (int i = 0; i < 20 && world().rank == 0; i++)
        ck_assert_int_eq(collected[i], rows[i] * rows[i]);
    const int64_t first = totals[_i] / 4;
    ck_assert_ok(rows_gather_range(world(), source, first, (int)(totals[_i] - first), out));
    for (int64_t row = first; row < totals[_i]; row++)
        ck_assert_int_eq(out[row - first], row * row);
}
END_TEST

START_TEST(arrays_of_unlike_rows_travel_together) {
    int64_t values[MAX], rows[20], wide[20];
    char letters[MAX], narrow[20];
    const RowSource source = squares(totals[_i], values);
    for (int64_t i = 0; i < source.rows.count; i++)
        letters[i] = (char)(source.rows.first + i);
    for (int i = 0; i < 20; i++)
        rows[i] = (7 * i + world().rank) % totals[_i];
    const RowFetch arrays[] = {
        {.source = {.rows = source.rows, .row_bytes = 1, .data = letters}, .out = narrow},
        {.source = {.rows = source.rows, .row_bytes = 0, .data = NULL}},
        {.source = source, .out = wide}};
    ck_assert_ok(rows_fetch_together(world(), arrays, 3, rows, 20));
    for (int i = 0; i < 20; i++)
        ck_assert(narrow[i] == rows[i] && wide[i] == rows[i] * rows[i]);
}
END_TEST

// Row i has the value 37 i mod `distinct`, and the side i mod 2.
START_TEST(sorted_ties_are_counted_once_and_shared_evenly) {
    enum { ROWS = 3000 };
    const int distinct = (int[]){1, 10, ROWS}[_i];
    const RowRange own = range_of_rank(world(), ROWS);
    SCOPED_ARENA(arena);
    Ties ties = {.of = ARENA_ARRAY(&arena, Tie, own.count), .count = own.count};
    int64_t expected[ROWS][2] = {0};
    for (int i = 0; i < ROWS; i++) {
        expected[37 * i % distinct][i % 2]++;
        if (range_holds(own, i))
            ties.of[i - own.first] =
                (Tie){.value = 37 * i % distinct, .counts = {1 - i % 2, i % 2}};
    }
    ck_assert_ok(sort_ties(world(), &arena, &ties));
    const int64_t first = comm_sum_below(world(), ties.count);
    ck_assert_int_eq(comm_sum_i64(world(), ties.count), distinct);
    ck_assert_int_le(ties.count, 2 + 5 * distinct / (4 * world().size));
    for (int64_t i = 0; i < ties.count; i++) {
        ck_assert_double_eq(ties.of[i].value, (double)(first + i));
        ck_assert_mem_eq(ties.of[i].counts, expected[first + i], sizeof *expected);
    }
}
END_TEST

START_TEST(scattered_terms_reach_their_rows) {
    int64_t rows[2 * MAX], terms[2 * MAX], sums[MAX] = {0};
    const int total = (int)totals[_i];
    for (int i = 0; i < 2 * total; i++)
        terms[i] = (rows[i] = (i + world().rank) % total) + 1;
    ck_assert_ok(rows_scatter_add(world(), total, 1, rows, terms, 2 * total, sums));
    const RowRange own = range_of_rank(world(), total);
    for (int64_t i = 0; i < own.count; i++)
        ck_assert_int_eq(sums[i], 2 * (own.first + i + 1) * world().size);
}
END_TEST

START_TEST(moving_rows_keeps_them_and_their_fingerprint) {
    int64_t values[MAX], moved[MAX];
    const RowSource source = squares(totals[_i], values);
    const RowRange on_last = {totals[_i], 0, world().rank == world().size - 1 ? totals[_i] : 0};
    ck_assert_ok(rows_redistribute(world(), sizeof(int64_t), source.rows, values, on_last, moved));
    for (int64_t row = 0; row < on_last.count; row++)
        ck_assert_int_eq(moved[row], row * row);
    const RowSource after = {.rows = on_last, .row_bytes = sizeof(int64_t), .data = moved};
    const uint64_t before = rows_fingerprint(world(), source);
    ck_assert_uint_eq(rows_fingerprint(world(), after), before);
    moved[0] = -1;
    ck_assert_uint_ne(rows_fingerprint(world(), after), before);
}
END_TEST

START_TEST(selection_matches_counting) {
    static const int wanted[] = {0, 1, 37, 500};
    float values[MAX];
    uint32_t keys[MAX];
    Random random = random_stream(random_key(_i, "keys"), 0);
    for (int i = 0; i < MAX; i++) {
        values[i] = (float)random_below(&random, 20) / 7 - 1;
        keys[i] = i % 9 == 0 ? 0 : key_in_order_of(values[i]);
    }
    const RowRange own = range_of_rank(world(), MAX);
    bool chosen[MAX] = {0};
    select_largest(world(), keys + own.first, own.count, wanted[_i], chosen + own.first);
    for (int64_t i = own.first; i < own.first + own.count; i++) {
        int ahead = 0;
        for (int j = 0; j < MAX; j++)
            ahead += keys[j] && (values[j] > values[i] || (values[j] == values[i] && j < i));
        ck_assert_int_eq(chosen[i], keys[i] && ahead < wanted[_i]);
    }
}
END_TEST

START_TEST(one_ranks_failure_reaches_all) {
    const bool is_last = world().rank == world().size - 1;
    ck_assert_int_eq(comm_agree(world(), is_last ? REFUSE("row %d", 7) : STATUS_OK),
                     STATUS_BAD_INPUT);
    ck_assert_str_eq(error_message(), "row 7");
    ck_assert_int_eq(memory_check(world(), is_last ? 2e18 : 0, "this"), STATUS_FAILED);
    ck_assert_ptr_nonnull(strstr(error_message(), "this needs 2 EB"));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, shares_tile_the_rows_and_know_their_owners, 0, 5);
    tcase_add_loop_test(tests, listed_rows_arrive_in_order, 0, 3);
    tcase_add_loop_test(tests, arrays_of_unlike_rows_travel_together, 0, 3);
    tcase_add_loop_test(tests, sorted_ties_are_counted_once_and_shared_evenly, 0, 3);
    tcase_add_loop_test(tests, scattered_terms_reach_their_rows, 0, 3);
    tcase_add_loop_test(tests, moving_rows_keeps_them_and_their_fingerprint, 0, 3);
    tcase_add_loop_test(tests, selection_matches_counting, 0, 4);
    tcase_add_test(tests, one_ranks_failure_reaches_all);
}
