// Task losses and optimisers against their float64 formulas.
#include "base/isa.h"
#include "base/random.h"
#include "nn/optimiser.h"
#include "nn/task_loss.h"
#include "support/suite.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

enum { ROWS = 9, CLASSES = 5, PARAMETERS = 37 };

static double reference_loss(TaskLoss loss, const double *z, float target) {
    if (loss == LOSS_SQUARED_ERROR)
        return pow(*z - target, 2);
    if (loss == LOSS_BINARY)
        return log(1 + exp(target == 1 ? -*z : *z));
    double sum = 0;
    for (int c = 0; c < CLASSES; c++)
        sum += exp(z[c]);
    return log(sum) - z[(int)target];
}

START_TEST(losses_match_their_formulas_and_finite_differences) {
    const TaskLoss loss = _i;
    const int width = loss == LOSS_SOFTMAX ? CLASSES : 1;
    const double scale = 0.3, step = 1e-5;
    Random random = random_stream(random_key(0, "losses"), _i);
    float outputs[ROWS * CLASSES], gradient[ROWS * CLASSES], targets[ROWS], weights[ROWS];
    for (int i = 0; i < ROWS * CLASSES; i++)
        outputs[i] = (float)(random_normal(&random) * (i < 2 * width ? 100 : 2));
    for (int i = 0; i < ROWS; i++) {
        targets[i] = i == 4 ? NAN : (float)random_below(&random, width == 1 ? 2 : width);
        weights[i] = (float)random_uniform(&random);
    }
    const LabelledOutputs batch = {ROWS, width, outputs, targets, weights};
    const double value = task_loss(loss, batch, scale, gradient);
    ck_assert_double_eq(value, task_loss(loss, batch, scale, NULL));

    double expected = 0;
    for (int i = 0; i < ROWS; i++) {
        const double weight = i == 4 ? 0 : scale * weights[i];
        const float target = i == 4 ? 0 : targets[i];
        double z[CLASSES] = {0};
        for (int c = 0; c < width; c++)
            z[c] = outputs[i * width + c];
        expected += weight * reference_loss(loss, z, target);
        for (int c = 0; c < width; c++) {
            z[c] += step;
            const double above = reference_loss(loss, z, target);
            z[c] -= 2 * step;
            const double slope = weight * (above - reference_loss(loss, z, target)) / (2 * step);
            z[c] += step;
            ck_assert_double_eq_tol(gradient[i * width + c], slope, 1e-6 * (1 + fabs(slope)));
        }
    }
    ck_assert_double_eq_tol(value, expected, 1e-6 * expected);
    outputs[ROWS * width - 1] = NAN;
    ck_assert(isnan(task_loss(loss, batch, scale, gradient)));
}

START_TEST(predictions_are_probabilities) {
    float logits[] = {0, logf(3), 1000, -1000}, binary[4];
    task_predictions(LOSS_BINARY, logits, 4, 1, binary);
    task_predictions(LOSS_SOFTMAX, logits, 2, 2, logits);
    const float expected_binary[] = {0.5F, 0.75F, 1, 0}, expected[] = {0.25F, 0.75F, 1, 0};
    for (int i = 0; i < 4; i++) {
        ck_assert_float_eq_tol(binary[i], expected_binary[i], 1e-6F);
        ck_assert_float_eq_tol(logits[i], expected[i], 1e-6F);
    }
}

START_TEST(optimisers_match_their_formulas_with_equal_bits_on_each_isa) {
    SCOPED_ARENA(arena);
    const bool adam = _i == OPTIMISER_ADAM;
    const double decay = adam ? 0.999 : 0.99, rate = 0.01;
    Optimiser optimisers[ISA_COUNT];
    float parameters[ISA_COUNT][PARAMETERS] = {0}, gradient[PARAMETERS];
    double expected[PARAMETERS] = {0}, mean[PARAMETERS] = {0}, square[PARAMETERS] = {0};
    const double weight_decay = adam ? 0.5 : 0;
    for (int isa = 0; isa < ISA_COUNT; isa++) {
        optimisers[isa] = optimiser_create(&arena, _i, PARAMETERS);
        optimisers[isa].weight_decay = weight_decay;
    }
    Random random = random_stream(random_key(0, "optimisers"), 0);
    for (int step = 0; step < 50; step++) {
        for (int i = 0; i < PARAMETERS; i++) {
            const double g = gradient[i] = (float)(random_normal(&random) * pow(10, -(i % 12)));
            mean[i] = 0.9 * mean[i] + 0.1 * g;
            square[i] = decay * square[i] + (1 - decay) * g * g;
            expected[i] *= 1 - rate * weight_decay;
            expected[i] -= adam ? rate * mean[i] / (1 - pow(0.9, step + 1)) /
                                      (sqrt(square[i] / (1 - pow(decay, step + 1))) + 1e-8)
                                : rate * g / (sqrt(square[i]) + 1e-8);
        }
        for (int isa = 0; isa < ISA_COUNT; isa++) {
            setenv("MMD_DIST_ISA", isa_name(isa), 1);
            optimiser_step(&optimisers[isa], step, rate, gradient, parameters[isa]);
        }
    }
    for (int i = 0; i < PARAMETERS; i++)
        ck_assert_double_eq_tol(parameters[0][i], expected[i], 2e-6);
    for (int isa = 1; isa < ISA_COUNT; isa++)
        ck_assert_mem_eq(parameters[isa], parameters[0], sizeof parameters[0]);
}

START_TEST(the_state_of_a_dead_unit_never_becomes_denormal) {
    SCOPED_ARENA(arena);
    Optimiser optimiser = optimiser_create(&arena, _i, 2);
    float parameters[2] = {0};
    int denormals = 0;
    for (int step = 0; step < 20000; step++) {
        optimiser_step(&optimiser, step, 0.01, (const float[]){step == 0 ? 1e-14F : 0, 1e-20F},
                       parameters);
        for (int64_t i = 0; i < optimiser.state_count; i++)
            denormals += fpclassify(optimiser.state[i]) == FP_SUBNORMAL;
    }
    ck_assert_int_eq(denormals, 0);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, losses_match_their_formulas_and_finite_differences, 0, 3);
    tcase_add_test(tests, predictions_are_probabilities);
    tcase_add_loop_test(tests, optimisers_match_their_formulas_with_equal_bits_on_each_isa, 0, 2);
    tcase_add_loop_test(tests, the_state_of_a_dead_unit_never_becomes_denormal, 0, 2);
}
