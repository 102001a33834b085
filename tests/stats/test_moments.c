#include "stats/moments.h"
#include "support/parallel.h"

enum { ORDINARY, FAR_FROM_ZERO, HUGE_VALUES, WITH_HOLES, CONSTANT, EMPTY, WIDTH };

static const int64_t sizes[] = {2, 20011};
static const double weight_scales[] = {1, 1e-200, 1e200};

static double uniform_at(int64_t i) {
    return 0x1p-53 * (double)(mix_bits(i + 1) >> 11);
}

static double weight_at(int64_t row) {
    return row % 11 == 5 ? 0 : exp(6 * uniform_at(-row - 2));
}

static float cell_at(int64_t row, int k) {
    const double u = uniform_at(row * WIDTH + k) - 0.3;
    const double cells[WIDTH] = {u, 1e6 + u, 1e30 * u, row % 3 == 2 ? NAN : u, 0.1, NAN};
    // A row without weight must not set a range.
    return weight_at(row) == 0 ? 1e35F : (float)cells[k];
}

static WeightTotals measure(Comm comm, int64_t total, double scale, FeatureMoments *moments) {
    SCOPED_ARENA(arena);
    const RowMatrix matrix = row_matrix_alloc(&arena, comm, total, WIDTH);
    double *weights = ARENA_ARRAY(&arena, double, matrix.rows.count);
    for (int64_t i = 0; i < matrix.rows.count; i++) {
        weights[i] = scale * weight_at(matrix.rows.first + i);
        for (int k = 0; k < WIDTH; k++)
            matrix.values[i * WIDTH + k] = cell_at(matrix.rows.first + i, k);
    }
    ck_assert_ok(feature_moments(comm, &matrix, weights, moments));
    return weights_total(comm, matrix.rows, weights);
}

// In two passes of long doubles.
static FeatureMoments reference(int64_t total, int k) {
    FeatureMoments m = {.min = INFINITY, .max = -INFINITY};
    long double weight = 0, sum = 0, squares = 0;
    for (int pass = 0; pass < 2; pass++) {
        for (int64_t i = 0; i < total; i++) {
            const long double w = weight_at(i), x = cell_at(i, k);
            if (w == 0 || isnan(x))
                continue;
            m.min = fmin(m.min, (double)x), m.max = fmax(m.max, (double)x);
            if (pass == 0)
                weight += w, sum += w * x;
            else
                squares += w * powl(x - sum / weight, 2);
        }
    }
    m.mean = (double)(sum / weight), m.deviation = (double)sqrtl(squares / weight);
    return m;
}

START_TEST(moments_match_long_doubles_and_hide_the_ranks) {
    const int64_t total = sizes[_i % 2];
    const double scale = weight_scales[_i / 2];
    FeatureMoments found[WIDTH], alone[WIDTH];
    const WeightTotals totals = measure(world(), total, scale, found),
                       totals_alone = measure(comm_wrap(MPI_COMM_SELF), total, scale, alone);
    for (int k = 0; k < CONSTANT; k++) {
        const FeatureMoments m = reference(total, k);
        const double tolerance = 1e-12 * m.deviation + 1e-15 * fabs(m.mean);
        ck_assert_double_eq_tol(found[k].mean, m.mean, tolerance);
        ck_assert_double_eq_tol(found[k].deviation, m.deviation, tolerance);
        ck_assert(found[k].min == m.min && found[k].max == m.max);
        ck_assert(found[k].mean == alone[k].mean && found[k].deviation == alone[k].deviation);
    }
    ck_assert(found[CONSTANT].mean == 0.1F && found[CONSTANT].deviation == 0);
    ck_assert(isnan(found[EMPTY].mean) && found[EMPTY].deviation == 0);

    long double sum = 0, squares = 0;
    for (int64_t i = 0; i < total; i++)
        sum += weight_at(i), squares += powl(weight_at(i), 2);
    ck_assert_double_eq_tol(totals.mean / scale / (double)(sum / total), 1, 1e-14);
    ck_assert_double_eq_tol(totals.effective_rows / (double)(sum * sum / squares), 1, 1e-14);
    ck_assert(totals.mean == totals_alone.mean);
    ck_assert(totals.effective_rows == totals_alone.effective_rows);
}

START_TEST(small_cases_have_their_closed_forms) {
    MomentSums sums = {0};
    ck_assert(isnan(moments_mean(sums)) && isnan(moments_variance(sums)));
    moments_add(&sums, 1, 3);
    moments_add(&sums, 5, 1);
    ck_assert(moments_mean(sums) == 2 && moments_variance(sums) == 3);
    ck_assert(effective_size(3 + 1, 9 + 1) == 1.6 && effective_size(0, 0) == 0);
    ck_assert(weights_total(world(), range_of_rank(world(), 7), NULL).effective_rows == 7);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, moments_match_long_doubles_and_hide_the_ranks, 0, 6);
    tcase_add_test(tests, small_cases_have_their_closed_forms);
}
