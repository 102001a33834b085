#include "base/arena.h"
#include "base/exact_sum.h"
#include "base/numbers.h"
#include "base/order.h"
#include "base/random.h"
#include "base/text.h"
#include "support/suite.h"

#include <math.h>

START_TEST(arena_remembers_a_failure) {
    SCOPED_ARENA(arena);
    ck_assert_uint_eq((uintptr_t)ARENA_ARRAY(&arena, char, 0) % 64, 0);
    ck_assert_ok(arena_status(&arena));
    ck_assert_ptr_null(ARENA_ARRAY(&arena, double, INT64_MAX / 2));
    ck_assert_ptr_nonnull(ARENA_ARRAY(&arena, double, 1));
    ck_assert_int_eq(arena_status(&arena), STATUS_FAILED);
}
END_TEST

START_TEST(exact_sum_cancels_terms_of_every_size) {
    ExactSum sum = {0};
    const double survivor = _i % 2 ? -0x1.23456789abcdep-1000 : 0.1;
    for (int sign = -1; sign <= 1; sign += 2) {
        Random random = random_stream(random_key(_i, "terms"), 0);
        for (int i = 0; i < 5000; i++) {
            const double digits = random_normal(&random);
            exact_sum_add(&sum, sign * ldexp(digits, (int)random_below(&random, 2070) - 1070));
        }
        exact_sum_add(&sum, sign < 0 ? survivor : 0);
    }
    ck_assert_double_eq(exact_sum_value(&sum), survivor);
}
END_TEST

// The known answers that the authors of Philox publish: a counter, a key and four words.
START_TEST(streams_are_those_of_philox) {
    static const struct {
        uint64_t block, index, key;
        uint32_t words[4];
    } known[] = {
        {0, 0, 0, {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
        {UINT64_MAX, UINT64_MAX, UINT64_MAX, {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}},
        {0x85a308d3243f6a88,
         0x0370734413198a2e,
         0x299f31d0a4093822,
         {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}},
    };
    Random random = random_stream((RandomKey){known[_i].key}, known[_i].index);
    random.next_block = known[_i].block;
    for (int i = 3; i >= 0; i--)
        ck_assert_uint_eq(random_word(&random), known[_i].words[i]);
}
END_TEST

START_TEST(permutation_is_a_bijection_however_it_is_listed) {
    static const int sizes[] = {1, 2, 3, 64, 65, 1000, 4097};
    const Permutation permutation = permutation_make(random_key(_i, "order"), sizes[_i]);
    int64_t listed[4097];
    permutation_list(&permutation, 0, sizes[_i], listed);
    for (int i = 0; i < sizes[_i]; i++) {
        const int64_t value = permutation_at(&permutation, i);
        ck_assert(value >= 0 && value < sizes[_i]);
        ck_assert_int_eq(listed[i], value);
        ck_assert_int_eq(permutation_position_of(&permutation, value), i);
    }
}
END_TEST

// χ² with 41 degrees of freedom exceeds 90 about once in 60,000 tries.
START_TEST(permutations_place_pairs_evenly) {
    enum { SIZE = 7, EXPECTED = 500 };
    double counts[SIZE][SIZE] = {{0}}, chi_squared = 0;
    for (int seed = 0; seed < EXPECTED * SIZE * (SIZE - 1); seed++) {
        const Permutation permutation = permutation_make(random_key(seed, "order"), SIZE);
        counts[permutation_at(&permutation, 0)][permutation_at(&permutation, 1)]++;
    }
    for (int i = 0; i < SIZE; i++)
        for (int j = 0; j < SIZE; j++)
            chi_squared += i == j ? 0 : square(counts[i][j] - EXPECTED) / EXPECTED;
    ck_assert_double_lt(chi_squared, 90);
}
END_TEST

START_TEST(streams_are_normal_and_unrelated) {
    enum { COUNT = 40000 };
    double sum = 0, squares = 0, products = 0;
    for (int i = 0; i < COUNT; i++) {
        Random a = random_stream(random_key(1, "a"), i), b = random_stream(random_key(1, "b"), i);
        const double x = random_normal(&a);
        sum += x;
        squares += x * x;
        products += x * random_normal(&b);
    }
    ck_assert_double_eq_tol(sum / COUNT, 0, 0.02);
    ck_assert_double_eq_tol(squares / COUNT, 1, 0.03);
    ck_assert_double_eq_tol(products / COUNT, 0, 0.02);
}
END_TEST

START_TEST(numbers_read_well) {
    const ShortText texts[] = {text_count(-123456), text_count(1000), text_bytes(999.7e6),
                               text_duration(119.7)};
    ck_assert_str_eq(texts[0].text, "-123,456");
    ck_assert_str_eq(texts[1].text, "1,000");
    ck_assert_str_eq(texts[2].text, "1 GB");
    ck_assert_str_eq(texts[3].text, "2 min 00 s");
}
END_TEST

START_TEST(only_close_names_are_suggested) {
    Suggestion close = {.typed = "rdige"}, far = {.typed = "colour"};
    static const char *const names[] = {"bound", "ridge", "seed"};
    for (int i = 0; i < LENGTH_OF(names); i++) {
        suggestion_offer(&close, names[i]);
        suggestion_offer(&far, names[i]);
    }
    ck_assert_pstr_eq(close.nearest, "ridge");
    ck_assert_ptr_null(far.nearest);
}
END_TEST

START_TEST(sorting_agrees_with_counting) {
    enum { MOST = 3000 };
    const int count = (const int[]){0, 1, 8, 9, 10, 100, MOST}[_i % 7],
              different = (const int[]){1, 3, MOST}[_i / 7];
    double values[MOST];
    int times[MOST] = {0};
    Random random = random_stream(random_key(_i, "values"), 0);
    for (int i = 0; i < count; i++)
        times[(int)(values[i] = floor(different * random_uniform(&random)))]++;
    sort_values(values, count);
    for (int value = 0, i = 0; value < different; value++)
        for (int k = 0; k < times[value]; k++)
            ck_assert_double_eq(values[i++], value);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, arena_remembers_a_failure);
    tcase_add_loop_test(tests, exact_sum_cancels_terms_of_every_size, 0, 4);
    tcase_add_loop_test(tests, streams_are_those_of_philox, 0, 3);
    tcase_add_loop_test(tests, permutation_is_a_bijection_however_it_is_listed, 0, 7);
    tcase_add_test(tests, permutations_place_pairs_evenly);
    tcase_add_test(tests, streams_are_normal_and_unrelated);
    tcase_add_loop_test(tests, sorting_agrees_with_counting, 0, 21);
    tcase_add_test(tests, numbers_read_well);
    tcase_add_test(tests, only_close_names_are_suggested);
}
