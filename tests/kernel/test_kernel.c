// Every variant that this CPU runs, against float64, on random sizes.
#include "support/reference.h"
#include "support/suite.h"

#include <string.h>

typedef struct {
    Arena arena;
    Bandwidths bandwidths;
    int width;
    Points x, y;
    float *weights;
} Case;

static void release_case(Case *c) {
    arena_release(&c->arena);
}

// Every third case has a cluster 10,000 bandwidths from the centre, and every case has duplicates.
static Case make_case(int seed) {
    static const int widths[] = {1, 2, 7, 16, 54, 200};
    Random random = random_stream(random_key(seed, "kernel case"), 0);
    Case c = {.width = widths[random_below(&random, LENGTH_OF(widths))]};
    const double s = sqrt(c.width);
    const Bandwidths choices[] = {{.count = 1, .sigma = {s}},
                                  {.count = 2, .sigma = {s, s / 2}},
                                  {.count = 6, .sigma = {s / 2, s, 2 * s, 4 * s, 8 * s, 16 * s}},
                                  {.count = 3, .sigma = {s, 3 * s, s}}};
    c.bandwidths = choices[seed % 4];
    const int64_t n = 1 + random_below(&random, 150);
    const int64_t m = seed == 0 ? 4200 : 1 + random_below(&random, 150);
    float *x = normal_values(&c.arena, &random, n * c.width, 0);
    float *y = normal_values(&c.arena, &random, m * c.width, 0.3);
    for (int64_t i = 0; i < min_i64(n, m) && seed % 3 == 0; i += 5) {
        x[i * c.width] += (float)(1e4 * s);
        y[i * c.width] += (float)(1e4 * s);
    }
    memcpy(y, x, c.width * sizeof(float));
    c.weights = ARENA_ARRAY(&c.arena, float, m);
    for (int64_t j = 0; j < m; j++)
        c.weights[j] = (float)(0.1 + random_uniform(&random));
    c.x = (Points){x, n};
    c.y = (Points){y, m};
    return c;
}

static double reference_at(const Case *c, int split, const float *x, int64_t j) {
    const float *y = c->y.values + j * c->width;
    return (split ? reference_kernel(&c->bandwidths, x, y, split) : 1) *
           reference_kernel(&c->bandwidths, x + split, y + split, c->width - split);
}

static double reference_sum(const Case *c, int split, const float *x) {
    double sum = 0;
    for (int64_t j = 0; j < c->y.count; j++)
        sum += c->weights[j] * reference_at(c, split, x, j);
    return sum;
}

#define EACH_ISA(isa) for (Isa isa = ISA_PORTABLE; (isa) <= isa_chosen(); (isa)++)

START_TEST(sums_match_float64) {
    SCOPED(release_case) Case c = make_case(_i);
    EACH_ISA(isa) {
        double *sums = ARENA_ARRAY(&c.arena, double, c.x.count);
        kernel_sums(kernel_create_for_isa(&c.arena, &c.bandwidths, c.width, isa), c.x, c.y,
                    c.weights, sums);
        for (int64_t i = 0; i < c.x.count; i++) {
            const double expected = reference_sum(&c, 0, c.x.values + i * c.width);
            ck_assert_double_eq_tol(sums[i], expected, 3e-6 * expected + 1e-30);
        }
    }
}
END_TEST

START_TEST(distances_match_float64_and_are_zero_for_equal_rows) {
    SCOPED(release_case) Case c = make_case(_i);
    float *distances = ARENA_ARRAY(&c.arena, float, (c.x.count * c.y.count));
    EACH_ISA(isa) {
        memset(distances, 0xff, c.x.count * c.y.count * sizeof *distances);
        kernel_distances(kernel_create_for_isa(&c.arena, &c.bandwidths, c.width, isa), c.y, c.x,
                         distances);
        double worst = 0;
        for (int64_t pair = 0; pair < c.x.count * c.y.count; pair++) {
            const float *y = c.y.values + pair / c.x.count * c.width;
            const float *x = c.x.values + pair % c.x.count * c.width;
            double expected = 0;
            for (int k = 0; k < c.width; k++)
                expected += square((double)x[k] - y[k]);
            const double error = fabs(distances[pair] - expected) / (expected + 1e-30);
            worst = error <= worst || isnan(worst) ? worst : error;
        }
        ck_assert_double_le(worst, 1e-5);
        ck_assert_float_eq(distances[0], 0);
    }
}
END_TEST

START_TEST(a_rows_sum_ignores_its_neighbours) {
    SCOPED(release_case) Case c = make_case(_i);
    EACH_ISA(isa) {
        Kernel *kernel = kernel_create_for_isa(&c.arena, &c.bandwidths, c.width, isa);
        double *together = ARENA_ARRAY(&c.arena, double, c.x.count);
        kernel_sums(kernel, c.x, c.y, NULL, together);
        for (int64_t i = 0; i < c.x.count; i += 7) {
            double alone = 0;
            kernel_sums(kernel, (Points){c.x.values + i * c.width, 1}, c.y, NULL, &alone);
            ck_assert_double_eq(alone, together[i]);
        }
    }
}
END_TEST

START_TEST(matrix_matches_float64_and_stays_in_range) {
    SCOPED(release_case) Case c = make_case(_i);
    const int64_t stride = c.y.count + 1;
    EACH_ISA(isa) {
        float *out = ARENA_ARRAY(&c.arena, float, (c.x.count * stride));
        kernel_matrix(kernel_create_for_isa(&c.arena, &c.bandwidths, c.width, isa), c.x, c.y, out,
                      stride);
        double error = 0, largest = 0, smallest = 1, beyond_row = 0;
        for (int64_t i = 0; i < c.x.count; i++) {
            for (int64_t j = 0; j < c.y.count; j++) {
                const double k = out[i * stride + j];
                error = fmax(error, fabs(k - reference_at(&c, 0, c.x.values + i * c.width, j)));
                largest = fmax(largest, k);
                smallest = k == 0 ? smallest : fmin(smallest, k);
            }
            beyond_row += out[i * stride + c.y.count];
        }
        ck_assert_double_lt(error, 2e-6 * c.bandwidths.count);
        ck_assert_double_le(largest, c.bandwidths.count);
        ck_assert_double_ge(smallest, 0x1p-60);
        ck_assert_double_eq(beyond_row, 0);
    }
}
END_TEST

START_TEST(gram_matches_float64_and_counts_its_pairs) {
    SCOPED_ARENA(arena);
    enum { WIDTH = 2100 }; // bands of 64 columns
    const int count = (int[]){1, 64, 65, 263}[_i], stride = count + 1;
    const Bandwidths bandwidths = {.count = 1, .sigma = {50}};
    Random random = random_stream(random_key(_i, "gram"), 0);
    const float *x = normal_values(&arena, &random, (int64_t)count * WIDTH, 0);
    float *out = ARENA_ARRAY(&arena, float, ((int64_t)count * stride));
    const double before = kernel_pairs_counted();
    double *sums = ARENA_ARRAY(&arena, double, count);
    kernel_gram_with_sums(kernel_create(&arena, &bandwidths, WIDTH), (Points){x, count}, out,
                          stride, sums);
    ck_assert_double_eq(kernel_pairs_counted() - before, kernel_gram_pairs(count));
    ck_assert(count <= 192 || kernel_gram_pairs(count) < count * count);
    double error = 0;
    for (int i = 0; i < count; i++) {
        for (int j = 0; j < count; j++) {
            const double k = reference_kernel(&bandwidths, x + i * WIDTH, x + j * WIDTH, WIDTH);
            error = fmax(error, fabs(out[i * stride + j] - k));
            sums[i] -= k;
        }
        error = fmax(error, fabs(sums[i]) / count);
        ck_assert_float_eq(out[i * stride + count], 0);
    }
    ck_assert_double_lt(error, 1e-5);
}
END_TEST

static double central_difference(const Case *c, int split, int64_t i, int column) {
    float x[200];
    memcpy(x, c->x.values + i * c->width, c->width * sizeof(float));
    const float above = x[column] + 0x1p-9F, below = x[column] - 0x1p-9F;
    x[column] = above;
    const double high = reference_sum(c, split, x);
    x[column] = below;
    return (high - reference_sum(c, split, x)) / ((double)above - below);
}

START_TEST(gradient_matches_finite_differences) {
    SCOPED(release_case) Case c = make_case(3 * (_i / 2) + 1);
    const int split = _i % 2 ? c.width / 3 : 0;
    EACH_ISA(isa) {
        double *sums = ARENA_ARRAY(&c.arena, double, c.x.count);
        float *gradient = ARENA_ARRAY(&c.arena, float, (c.x.count * c.width));
        kernel_gradient(kernel_create_for_isa(&c.arena, &c.bandwidths, c.width, isa), split, c.x,
                        c.y, c.weights, sums, gradient);
        const int64_t i = c.x.count - 1;
        const double expected = reference_sum(&c, split, c.x.values + i * c.width);
        ck_assert_double_eq_tol(sums[i], expected, 3e-6 * expected);
        for (int column = 0; column < c.width; column++)
            ck_assert_double_eq_tol(gradient[i * c.width + column],
                                    central_difference(&c, split, i, column),
                                    2e-5 * expected / sqrt(c.width));
    }
}
END_TEST

START_TEST(extreme_values_give_zero_or_one) {
    SCOPED_ARENA(arena);
    const float points[] = {0, 1e-12F, 1, 3e38F, -3e38F};
    EACH_ISA(isa) {
        double sums[5] = {0};
        const Points x = {points, 5};
        kernel_sums(
            kernel_create_for_isa(&arena, &(Bandwidths){.count = 1, .sigma = {MIN_SIGMA}}, 1, isa),
            x, x, NULL, sums);
        for (int i = 0; i < 5; i++)
            ck_assert_double_eq(sums[i], 1);
    }
}
END_TEST

enum { CODED = 3, LEVELS = 4 };

// Gives each point some codes, and gives its twin an indicator for each level in their place.
static Points with_categories(Case *c, Points points, Points *twins) {
    const int64_t width = c->width + CODED, twin_width = c->width + CODED * LEVELS;
    float *coded = ARENA_ARRAY(&c->arena, float, (points.count * width));
    float *spread = ARENA_ARRAY(&c->arena, float, (points.count * twin_width));
    for (int64_t i = 0; i < points.count; i++) {
        memcpy(coded + i * width, points.values + i * c->width, c->width * sizeof(float));
        memcpy(spread + i * twin_width, points.values + i * c->width, c->width * sizeof(float));
        for (int64_t k = 0; k < CODED; k++) {
            const int level = (int)(mix_bits(i * CODED + k) % LEVELS);
            coded[i * width + c->width + k] = (float)(1000 * level - 1);
            spread[i * twin_width + c->width + k * LEVELS + level] = 1;
        }
    }
    *twins = (Points){spread, points.count};
    return (Points){coded, points.count};
}

START_TEST(codes_are_as_far_apart_as_indicators) {
    SCOPED(release_case) Case c = make_case(_i + 1);
    Points twin_x, twin_y;
    const Points x = with_categories(&c, c.x, &twin_x), y = with_categories(&c, c.y, &twin_y);
    const int64_t twin_width = c.width + CODED * LEVELS;
    Bandwidths coded = c.bandwidths;
    coded.coded_count = CODED;
    float *values = ARENA_ARRAY(&c.arena, float, (x.count * y.count));
    EACH_ISA(isa) {
        Kernel *kernel = kernel_create_for_isa(&c.arena, &coded, c.width + CODED, isa);
        double *sums = ARENA_ARRAY(&c.arena, double, x.count);
        kernel_sums(kernel, x, y, NULL, sums);
        kernel_matrix(kernel, x, y, values, y.count);
        for (int64_t i = 0; i < x.count; i++) {
            double sum = 0;
            for (int64_t j = 0; j < y.count; j++) {
                const double k = reference_kernel(&c.bandwidths, twin_x.values + i * twin_width,
                                                  twin_y.values + j * twin_width, (int)twin_width);
                if (!(fabs(values[i * y.count + j] - k) < 1e-5))
                    ck_abort_msg("%g for %g", values[i * y.count + j], k);
                sum += k;
            }
            ck_assert_double_eq_tol(sums[i], sum, 5e-6 * sum + 1e-30);
        }
        kernel_distances(kernel, x, y, values);
        ck_assert_float_eq(values[0], 0);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, codes_are_as_far_apart_as_indicators, 0, 12);
    tcase_add_loop_test(tests, sums_match_float64, 0, 36);
    tcase_add_loop_test(tests, distances_match_float64_and_are_zero_for_equal_rows, 0, 18);
    tcase_add_loop_test(tests, a_rows_sum_ignores_its_neighbours, 0, 12);
    tcase_add_loop_test(tests, matrix_matches_float64_and_stays_in_range, 0, 36);
    tcase_add_loop_test(tests, gram_matches_float64_and_counts_its_pairs, 0, 4);
    tcase_add_loop_test(tests, gradient_matches_finite_differences, 0, 24);
    tcase_add_test(tests, extreme_values_give_zero_or_one);
}
