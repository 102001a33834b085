#include "mmd/loss.h"
#include "support/parallel.h"
#include "support/reference.h"

enum { WIDTH = 5 };

typedef struct {
    int64_t count;
    float *values, *weights, *gradient;
} Batch;

// The rows of a side in a block, by the rule in words: 256 or more of the longer side and 16 or
// more of the shorter, as evenly as can be, with the larger blocks first.
static Batch block_of(Batch side, int64_t blocks, int64_t number) {
    while (blocks > 1 && side.count < 16 * blocks)
        blocks--;
    Batch block = {0, side.values, side.weights, NULL};
    for (int64_t dealt = 0; dealt < side.count; dealt++) {
        block.count += dealt % blocks == number;
        block.values += dealt % blocks < number ? WIDTH : 0;
        block.weights += dealt % blocks < number;
    }
    return block;
}

// Of one kind of pair, over all blocks.
typedef struct {
    double sum, weight;
} Mean;

static void add_pairs(const MmdLossOptions *options, Batch a, Batch b, const float *only,
                      Mean *mean) {
    const int split = options->split;
    for (int64_t i = 0; i < a.count; i++) {
        for (int64_t j = 0; j < b.count; j++) {
            const float *x = a.values + i * WIDTH, *y = b.values + j * WIDTH;
            const double w = options->unbiased && x == y ? 0 : (double)a.weights[i] * b.weights[j];
            mean->weight += w;
            if (!only || x == only || y == only)
                mean->sum +=
                    w * (split ? reference_kernel(&options->bandwidths, x, y, split) : 1) *
                    reference_kernel(&options->bandwidths, x + split, y + split, WIDTH - split);
        }
    }
}

// With `only`, just the terms that hold that row.
static double reference_loss(const MmdLossOptions *options, Batch x, Batch y, const float *only) {
    const int64_t blocks = max_i64(max_i64(x.count, y.count) / 256, 1);
    Mean xx = {0}, yy = {0}, xy = {0};
    for (int64_t number = 0; number < blocks; number++) {
        const Batch a = block_of(x, blocks, number), b = block_of(y, blocks, number);
        add_pairs(options, a, a, only, &xx);
        add_pairs(options, b, b, only, &yy);
        add_pairs(options, a, b, only, &xy);
    }
    return xx.sum / xx.weight + yy.sum / yy.weight - 2 * xy.sum / xy.weight;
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
    const int64_t step = moved.count < 100 ? 3 : moved.count / 2 + 1;
    for (int64_t at = own.first * WIDTH; at < (own.first + own.count) * WIDTH; at += step) {
        const float *row = moved.values + at / WIDTH * WIDTH;
        const float value = moved.values[at], above = value + 0x1p-8F, below = value - 0x1p-8F;
        moved.values[at] = above;
        const double high = reference_loss(options, x, y, row);
        moved.values[at] = below;
        const double slope = (high - reference_loss(options, x, y, row)) / ((double)above - below);
        moved.values[at] = value;
        ck_assert_double_eq_tol(moved.gradient[at], slope,
                                4e-5 / (double)max_i64(moved.count, 20) + 1e-4 * fabs(slope));
    }
}

static MmdLoss *loss_for(Arena *arena, const MmdLossOptions *options) {
    MmdLoss *loss = NULL;
    ck_assert_ok(mmd_loss_create(world(), arena, options, &loss));
    return loss;
}

static double evaluate(MmdLoss *loss, MmdSide x, MmdSide y) {
    return comm_sum(world(), mmd_loss_evaluate(loss, x, y));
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
    MmdLoss *loss = loss_for(&arena, &options);
    const double value = evaluate(loss, own_side(x, weighted), own_side(y, false));
    ck_assert_double_eq_tol(value, reference_loss(&options, x, y, NULL),
                            options.split ? 3e-5 : 3e-6);
    check_gradient(&options, x, y, x);
    check_gradient(&options, x, y, y);

    MmdSide without_gradient = own_side(y, false);
    without_gradient.gradient = NULL;
    ck_assert_double_eq_tol(evaluate(loss, own_side(x, weighted), without_gradient), value, 1e-9);
    x.values[0] = NAN;
    ck_assert_double_nan(evaluate(loss, own_side(x, weighted), without_gradient));
}
END_TEST

// The largest single block, remainders, unequal sides, and sides too short for every block.
static const int64_t block_cases[][2] = {{511, 300}, {512, 512}, {1031, 777},
                                         {300, 800}, {1300, 37}, {3, 1100}};

// One loss serves a batch with weights, then without, and then a smaller one.
START_TEST(blocks_match_float64) {
    SCOPED_ARENA(arena);
    Random random = random_stream(random_key(_i, "blocks"), 0);
    const MmdLossOptions options = {
        {.count = 1, .sigma = {2}}, WIDTH, _i == 3 ? 2 : 0, true, block_cases[_i][0],
        block_cases[_i][1]};
    MmdLoss *loss = loss_for(&arena, &options);
    for (int round = 0; round < 3; round++) {
        const bool weighted = round == 0;
        const Batch x = make_batch(&arena, &random, options.max_x, 5, weighted);
        const Batch y = make_batch(&arena, &random, options.max_y - (round == 2), 5.5, false);
        // The first block has no weight, or only some of it has, and later rows have far more.
        for (int64_t i = 0; weighted && x.count > 300 && i < x.count; i++)
            x.weights[i] *= i < 260 ? 0 : (float)square((double)i);
        ck_assert_double_eq_tol(evaluate(loss, own_side(x, weighted), own_side(y, false)),
                                reference_loss(&options, x, y, NULL), 5e-7);
        if (weighted) {
            check_gradient(&options, x, y, x);
            check_gradient(&options, x, y, y);
        }
    }
}
END_TEST

// x is N(0, I), weighted to stand for N(0.5, I), and y is N(1, I). Two normals whose means are d
// apart have a mean kernel of (σ² / (σ² + 2))^(WIDTH / 2) exp(−d² / (2 (σ² + 2))).
START_TEST(weighted_blocks_estimate_the_true_value) {
    enum { ROWS = 1 << 16 };
    SCOPED_ARENA(arena);
    Random random = random_stream(random_key(0, "truth"), 0);
    const MmdLossOptions options = {{.count = 1, .sigma = {2}}, WIDTH, 0, true, ROWS, ROWS / 3};
    const Batch x = make_batch(&arena, &random, ROWS, 0, false);
    const Batch y = make_batch(&arena, &random, ROWS / 3, 1, false);
    for (int64_t at = 0; at < x.count * WIDTH; at++)
        x.weights[at / WIDTH] *= expf(x.values[at] / 2);
    const double truth = 2 * pow(4.0 / 6, WIDTH / 2.0) * (1 - exp(-WIDTH * 0.25 / 12));
    ck_assert_double_eq_tol(
        evaluate(loss_for(&arena, &options), own_side(x, true), own_side(y, false)), truth,
        0.05 * truth);
}
END_TEST

START_TEST(a_block_on_one_rank_needs_no_messages) {
    SCOPED_ARENA(arena);
    Random random = random_stream(random_key(0, "traffic"), 0);
    const int64_t rows = (int64_t)BLOCK_ROWS * world().size;
    const MmdLossOptions options = {{.count = 1, .sigma = {2}}, WIDTH, 0, true, rows, rows};
    const MmdSide side = own_side(make_batch(&arena, &random, rows, 0, false), false);
    MmdLoss *loss = loss_for(&arena, &options);
    mmd_loss_evaluate(loss, side, side);
    const int64_t messages = comm_traffic().messages;
    const double pairs = kernel_pairs_counted();
    mmd_loss_evaluate(loss, side, side);
    ck_assert_int_eq(comm_traffic().messages, messages);
    ck_assert_double_eq(kernel_pairs_counted() - pairs, square(2 * BLOCK_ROWS));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, loss_and_gradient_match_float64, 0, 16);
    tcase_add_loop_test(tests, blocks_match_float64, 0, LENGTH_OF(block_cases));
    tcase_add_test(tests, weighted_blocks_estimate_the_true_value);
    tcase_add_test(tests, a_block_on_one_rank_needs_no_messages);
}
