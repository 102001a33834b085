// Which values of a column are wild, wherever in the table they lie and on any number of ranks.
#include "support/parallel.h"

#include "base/random.h"
#include "encode/encoder.h"

#include <stdio.h>

enum { ROWS = 20000 };

typedef enum { NORMAL, LOGNORMAL, MOSTLY_CONSTANT, RISING } Body;

// From row 9,001 on, `count` cells are `first`, `first` × `ratio`, and so on.
static const struct {
    Body body;
    int count;
    double first, ratio;
    bool is_wild;
} CASES[] = {
    {NORMAL, 0, 0, 1, false},       {NORMAL, 1, -1e20, 1, true},
    {NORMAL, 600, -9999, 1, true},  {NORMAL, 3, 99999, 1000, true},
    {NORMAL, 12, 1e4, 1.5, false}, // a tail that the sample is likely to miss
    {NORMAL, 100, 1e15, 1.1, true}, {LOGNORMAL, 0, 0, 1, false},
    {LOGNORMAL, 1, 1e20, 1, true},  {MOSTLY_CONSTANT, 100, 5, 1.01, false},
    {RISING, 1, -1e15, 1, true},
};

static double body_value(Body body, int row) {
    Random random = random_stream(random_key(4, "wild values"), row);
    const double z = random_normal(&random);
    return body == NORMAL      ? z
           : body == LOGNORMAL ? exp(2.5 * z)
           : body == RISING    ? 1e9 + row
           : z > 0             ? 0.1
                               : (float)0.1;
}

START_TEST(kept_slips_and_codes_are_fenced_and_tails_are_not) {
    const char *path = scratch_path("wild.csv");
    MPI_Barrier(world().mpi);
    FILE *file = world().rank == 0 ? fopen(path, "w") : NULL;
    ck_assert(!file || fputs("x\n", file) >= 0);
    double low = INFINITY, high = -INFINITY;
    for (int row = 0, k = -9001; row < ROWS; row++, k++) {
        const bool is_planted = k >= 0 && k < CASES[_i].count;
        const double value = is_planted ? CASES[_i].first * pow(CASES[_i].ratio, k)
                                        : body_value(CASES[_i].body, row);
        if (!is_planted)
            low = fmin(low, value), high = fmax(high, value);
        if (file)
            fprintf(file, "%.17g\n", value);
    }
    ck_assert(!file || fclose(file) == 0);
    MPI_Barrier(world().mpi);
    SCOPED(table_close) Table table = {0};
    SCOPED(encoder_release) Encoder encoder = {0};
    ck_assert_ok(table_open(world(), path, NULL, &table));
    const EncoderOptions options = {.keep = {1, (const char *[]){"x"}}};
    ck_assert_ok(encoder_fit(&(Job){.comm = world()}, &table, NULL, &options, &encoder));
    const NumberScale *scale = &encoder.sources[0].number;
    ck_assert_int_eq(has_fences(scale), CASES[_i].is_wild);
    ck_assert(cell_of_number(scale, low) > scale->low && cell_of_number(scale, high) < scale->high);
    ck_assert(!CASES[_i].is_wild || scale->scale < high - low);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, kept_slips_and_codes_are_fenced_and_tails_are_not, 0,
                        LENGTH_OF(CASES));
}
