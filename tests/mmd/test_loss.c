#include "mmd/loss.h"
#include "support/parallel.h"
#include "support/reference.h"

enum { WIDTH = 5 };

typedef struct {
    int64_t count;
    float *values, *weights, *gradient;
} Batch;

static double mean_kernel(const MmdLossOptions *options, Batch a, Batch b, bool skip_diagonal) {
    const int split = options->split;
    double sum = 0, weight = 0;
    for (int64_t i = 0; i < a.count; i++) {
        for (int64_t j = 0; j < b.count; j++) {
            const float *x = a.values + i * WIDTH, *y = b.values + j * WIDTH;
            const double w = skip_diagonal && i == j ? 0 : (double)a.weights[i] * b.weights[j];
            sum += w * (split ? reference_kernel(&options->bandwidths, x, y, split) : 1) *
                   reference_kernel(&options->bandwidths, x + split, y + split, WIDTH - split);
            weight += w;
        }
    }
    return sum / weight;
}

static double reference_loss(const MmdLossOptions *options, Batch x, Batch y) {
    return mean_kernel(options, x, x, options->unbiased) +
           mean_kernel(options, y, y, options->unbiased) - 2 * mean_kernel(options, x, y, false);
}

static Batch make_batch(Arena *arena, Random *random, int64_t count, double mean, bool weighted) {
    Batch batch = {count, normal_values(arena, random, count * WIDTH, mean),
                   ARENA_ARRAY(arena, float, count), ARENA_ARRAY(arena, float, (count * WIDTH))};
    for (int64_t i = 0; i < count; i++)
        batch.weights[i] = weighted ? (float)(3 * random_uniform(random)) : 1;
    return batch;
}

static MmdSide own_side(Batch batch, bool weighted) {
    const int64_t first = range_of_rank(world(), batch.count).first;
    return (MmdSide){batch.count, batch.values + first * WIDTH,
                     weighted ? batch.weights + first : NULL, batch.gradient + first * WIDTH};
}

static void check_gradient(const MmdLossOptions *options, Batch x, Batch y, Batch moved) {
    const RowRange own = range_of_rank(world(), moved.count);
    for (int64_t at = own.first * WIDTH; at < (own.first + own.count) * WIDTH; at += 3) {
        const float value = moved.values[at], above = value + 0x1p-8F, below = value - 0x1p-8F;
        moved.values[at] = above;
        const double high = reference_loss(options, x, y);
        moved.values[at] = below;
        const double slope = (high - reference_loss(options, x, y)) / ((double)above - below);
        moved.values[at] = value;
        ck_assert_double_eq_tol(moved.gradient[at], slope, 2e-6 + 1e-4 * fabs(slope));
    }
}

// With two rows of y, the third rank holds none.
START_TEST(loss_and_gradient_match_float64) {
    SCOPED_ARENA(arena);
    Random random = random_stream(random_key(_i, "loss"), 0);
    const bool weighted = _i & 4;
    const MmdLossOptions options = {
        {.count = 6, .sigma = {1, 2, 4, 8, 16, 32}}, WIDTH, _i & 1 ? 2 : 0, _i & 2, 23, 17};
    const Batch x = make_batch(&arena, &random, 23, 5, weighted);
    const Batch y = make_batch(&arena, &random, _i & 8 ? 2 : 17, 5.5, false);
    MmdLoss *loss = NULL;
    ck_assert_ok(mmd_loss_create(world(), &arena, &options, &loss));
    const double value = mmd_loss_evaluate(loss, own_side(x, weighted), own_side(y, false));
    ck_assert_double_eq_tol(value, reference_loss(&options, x, y), options.split ? 3e-5 : 3e-6);
    check_gradient(&options, x, y, x);
    check_gradient(&options, x, y, y);

    MmdSide without_gradient = own_side(y, false);
    without_gradient.gradient = NULL;
    ck_assert_double_eq_tol(mmd_loss_evaluate(loss, own_side(x, weighted), without_gradient), value,
                            1e-9);
    x.values[0] = NAN;
    ck_assert_double_nan(mmd_loss_evaluate(loss, own_side(x, weighted), without_gradient));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, loss_and_gradient_match_float64, 0, 16);
}
