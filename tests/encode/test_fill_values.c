// Which numbers are fill values, and above all which are not.
#include "support/suite.h"

#include "base/random.h"
#include "encode/fill_values.h"

typedef enum {
    NORMAL,
    LOGNORMAL,
    PARETO,
    AGES,
    SCALE,
    SIGNED_SCALE,
    COUNTS,
    SPARSE_AMOUNTS,
    PRICES,
    DEGREES,
    PERCENT,
    BODIES
} Body;

static double draw(Body body, Random *random) {
    static const double prices[] = {0, 9, 19, 99, 999}, signed_scale[] = {-2, -1, 1, 2};
    const double z = random_normal(random), u = 0.5 * erfc(z / sqrt(2));
    const double values[] = {[NORMAL] = z,
                             [LOGNORMAL] = round(exp(5 + 2.5 * z)),
                             [PARETO] = floor(1 / u),
                             [AGES] = 18 + floor(63 * u),
                             [SCALE] = 1 + floor(5 * u),
                             [SIGNED_SCALE] = signed_scale[(int)(4 * u)],
                             [COUNTS] = floor(-1.2 * log(u)),
                             [SPARSE_AMOUNTS] =
                                 u < 0.97 ? 0 : round(exp(5 + random_normal(random))),
                             [PRICES] = prices[(int)(5 * u)],
                             [DEGREES] = round(9 + 5 * z),
                             [PERCENT] = floor(100 * u)};
    return values[body];
}

// Every 50th row has the code, or only one row if it is `lone`.
static FillValues find(Body body, int rows, int seed, double code, bool is_lone) {
    SCOPED_ARENA(arena);
    Sketch sketches[2] = {sketch_create(rows, 1, &arena)};
    double *cells = ARENA_ARRAY(&arena, double, rows);
    Tally *tally = ARENA_ARRAY(&arena, Tally, 1);
    Random random = random_stream(random_key(seed, "fill values"), body);
    for (int i = 0; i < rows; i++) {
        const bool is_coded = !isnan(code) && (is_lone ? i == rows / 3 : i % 50 == 0);
        cells[i] = is_coded ? code : draw(body, &random);
    }
    sketch_sample(sketches, cells, 0, rows);
    sketch_extremes(sketches, 0, cells, rows);
    tally_sketches(sketches, tally);
    return find_fill_values(tally, false);
}

START_TEST(real_values_are_no_fill_values) {
    int alarms = 0;
    for (int seed = 0; seed < 150; seed++) {
        const FillValues fills = find(_i,
                                      seed % 3 == 0   ? 60
                                      : seed % 3 == 1 ? 600
                                                      : 4000,
                                      seed, NAN, 0);
        alarms += fills.count > 0;
    }
    ck_assert_int_le(alarms, 1);
}

static const struct {
    Body body;
    bool is_lone;
    double code;
    FillKind kind;
} CASES[] = {
    {NORMAL, true, 1e20, FILL_CODE},
    {NORMAL, true, -999.9f, FILL_CODE},
    {NORMAL, true, 99, FILL_CODE},
    {NORMAL, true, 31415.9, FILL_SLIP},
    {NORMAL, false, -32768, FILL_CODE},
    {NORMAL, false, 12345, FILL_STRAY},
    {NORMAL, false, -1.7e308, FILL_CODE},
    {AGES, false, 999, FILL_CODE},
    {AGES, false, 99, FILL_LIKELY},
    {AGES, false, -1, FILL_LIKELY},
    {SCALE, false, 9, FILL_LIKELY},
    {SCALE, false, -9, FILL_LIKELY},
    {SCALE, false, 88, FILL_CODE},
    {LOGNORMAL, true, -9999, FILL_LIKELY},
    {LOGNORMAL, true, 9.96921e36, FILL_CODE},
    {SPARSE_AMOUNTS, false, 999999, FILL_CODE},
};

START_TEST(codes_and_slips_are_found) {
    for (int rows = 500; rows <= 5000; rows *= 10) {
        const FillValues fills = find(CASES[_i].body, rows, 1, CASES[_i].code, CASES[_i].is_lone);
        ck_assert_int_eq(fills.count, 1);
        ck_assert_double_eq(fills.of[0].found.value, CASES[_i].code);
        ck_assert_int_eq(fills.of[0].kind, CASES[_i].kind);
    }
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, real_values_are_no_fill_values, 0, BODIES);
    tcase_add_loop_test(tests, codes_and_slips_are_found, 0, LENGTH_OF(CASES));
}
