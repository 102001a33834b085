#include "train/mask/learned.h"

#include "mmd/loss.h"

#include <inttypes.h>
#include <math.h>

typedef struct {
    NetworkLearner learner;
    NetworkPass *pass;
    EarlySum *sum;
    MmdLoss *loss;
    float *offsets;                        // [columns] added to the network's logits
    float *inputs;                         // [rows][width]
    float *noisy, *relaxed, *gradient;     // [rows][columns]
    float *points, *point_gradient, *goal; // [rows][width]; the goal is the test rows
    int *fuller, fuller_count;             // columns that the test table lacks less often
} Learned;

// A column that is no more often missing in the test table may still be missing in other rows.
static float starting_logit(const Masker *masker, int column) {
    const double margin = masker->plan->min_rate;
    const double rate = clip(
        fmax(masker_needed_rate(masker->data, column), masker->data->test_missing[column] / 10),
        margin, 1 - margin);
    return (float)log(rate / (1 - rate));
}

static Status prepare(Masker *masker, Arena *arena) {
    const MaskerPlan *plan = masker->plan;
    const InputLayout *layout = &masker->data->layout;
    const int64_t rows = masker->max_rows, cells = rows * plan->column_count;
    const int64_t test_rows = range_of_rank(masker->comm, masker->max_test).count;
    const Learned made = {.learner = learner_create(arena, &plan->learner),
                          .pass = pass_create(arena, &plan->learner.spec, rows),
                          .sum = learner_sum_create(masker->comm, arena, &plan->learner.spec),
                          .offsets = ARENA_ARRAY(arena, float, plan->column_count),
                          .inputs = ARENA_ARRAY(arena, float, rows * layout->width),
                          .noisy = ARENA_ARRAY(arena, float, cells),
                          .relaxed = ARENA_ARRAY(arena, float, cells),
                          .gradient = ARENA_ARRAY(arena, float, cells),
                          .points = ARENA_ARRAY(arena, float, rows * layout->width),
                          .point_gradient = ARENA_ARRAY(arena, float, rows * layout->width),
                          .goal = ARENA_ARRAY(arena, float, test_rows * layout->width),
                          .fuller = ARENA_ARRAY(arena, int, layout->column_count)};
    Learned *learned = masker->state = ARENA_ARRAY(arena, Learned, 1);
    TRY(comm_agree(masker->comm, arena_status(arena)));
    *learned = made;
    for (int h = 0; h < plan->column_count; h++)
        learned->offsets[h] = starting_logit(masker, plan->columns[h]);
    for (int c = 0; c < layout->column_count; c++)
        if (masker->data->test_missing[c] < masker->data->train_missing[c])
            learned->fuller[learned->fuller_count++] = c;
    const MmdLossOptions options = {.bandwidths = plan->bandwidths,
                                    .width = layout->width,
                                    .unbiased = true,
                                    .max_x = masker->max_train,
                                    .max_y = masker->max_test};
    return mmd_loss_create(masker->comm, arena, &options, &learned->loss);
}

static float logistic_noise(Random *random) {
    const float below = (float)(random_word(random) >> 9) + 0.5F;
    return logf(below / (0x1p23F - below));
}

static void draw_noisy_logits(Masker *masker, RandomKey key, const Batch *batch) {
    const InputLayout *layout = &masker->data->layout;
    const Learned *learned = masker->state;
    const int columns = masker->plan->column_count;
    layout_expand_masked(layout, batch->values, batch->rows.count, (Mask){0}, learned->inputs);
    const float *logits = network_forward(&learned->learner.network, learned->pass, learned->inputs,
                                          batch->rows.count);
    for (int64_t i = 0, at = 0; i < batch->rows.count; i++) {
        Random random = random_stream(key, batch->rows.first + i);
        for (int h = 0; h < columns; h++, at++) {
            learned->noisy[at] = logits[at] + learned->offsets[h] + logistic_noise(&random);
            masker->hidden[at] = learned->noisy[at] > 0;
        }
    }
}

static Status draw(Masker *masker, RandomKey key, const Batch *batch) {
    draw_noisy_logits(masker, key, batch);
    return STATUS_OK;
}

const MaskerType learned_masker = {prepare, draw};

NetworkLearner *masker_learner(const Masker *masker) {
    return &((Learned *)masker->state)->learner;
}

// No mask can fill a cell in. Where the training table is the emptier one, the test rows lose cells
// too, or the masker would spend itself on a difference that it cannot remove.
static void set_goal(const Masker *masker, RandomKey key, const Batch *test) {
    const TrainingData *data = masker->data;
    const InputLayout *layout = &data->layout;
    const Learned *learned = masker->state;
    layout_expand(layout, test->values, test->rows.count, learned->goal);
    for (int64_t i = 0; i < test->rows.count && learned->fuller_count > 0; i++) {
        Random random = random_stream(random_subkey(key, 0), test->rows.first + i);
        for (const int *c = learned->fuller; c < learned->fuller + learned->fuller_count; c++)
            if (random_word(&random) <
                0x1p32 * hiding_rate(data->test_missing[*c], data->train_missing[*c]))
                layout_hide(&layout->columns[*c], 1, learned->goal + i * layout->width);
    }
}

// Exactly 0 or 1 beyond float32's resolution, so that no denormal enters the backward pass. An
// overflow must still reach the loss.
static float saturating_sigmoid(float x) {
    if (!isfinite(x))
        return NAN;
    return x > 16 ? 1 : x < -16 ? 0 : 1 / (1 + expf(-x));
}

double masker_gradient(Masker *masker, RandomKey key, double temperature, const Batch *train,
                       const Batch *test, Mask *mask) {
    const MaskerPlan *plan = masker->plan;
    const InputLayout *layout = &masker->data->layout;
    Learned *learned = masker->state;
    const int64_t rows = train->rows.count, cells = rows * plan->column_count;
    const float sharpness = (float)(1 / temperature);
    draw_noisy_logits(masker, key, train);
    *mask = (Mask){plan->column_count, plan->columns, masker->hidden};
    for (int64_t at = 0; at < cells; at++)
        learned->relaxed[at] = saturating_sigmoid(sharpness * learned->noisy[at]);

    const Mask relaxed = {plan->column_count, plan->columns, learned->relaxed};
    layout_expand_masked(layout, train->values, rows, relaxed, learned->points);
    set_goal(masker, key, test);
    const double own_term =
        mmd_loss_evaluate(learned->loss,
                          (MmdSide){.total = train->rows.total,
                                    .values = learned->points,
                                    .weights = train->weights,
                                    .gradient = learned->point_gradient},
                          (MmdSide){.total = test->rows.total, .values = learned->goal});

    layout_mask_gradient(layout, learned->inputs, rows, relaxed, learned->point_gradient,
                         learned->gradient);
    for (int64_t at = 0; at < cells; at++)
        learned->gradient[at] *= sharpness * learned->relaxed[at] * (1 - learned->relaxed[at]);
    OutputGradients gradients = {0};
    gradients.at[plan->learner.spec.layer_count - 1] = learned->gradient;
    return learner_backward(learned->sum, &learned->learner, learned->pass, &gradients, own_term);
}

static Status report_divergence(const MaskerPlan *plan, int64_t step) {
    return FAIL("the masker's loss became NaN at step %" PRId64 "; try --masker-learning-rate %g, "
                "and look for extreme values with mmd_dist inspect",
                step + 1, fmin(plan->learner.rate / 10, 1e-3));
}

// Collective. Judged on the batch that was drawn last.
static bool has_diverged(const Masker *masker, int64_t rows) {
    const Learned *learned = masker->state;
    const float *logits =
        network_forward(&learned->learner.network, learned->pass, learned->inputs, rows);
    return comm_any(masker->comm, !all_finite(logits, rows * masker->plan->column_count));
}

Status masker_step(Masker *masker, RandomKey key, int64_t step, const Batch *train,
                   const Batch *test, Mask *mask, double *mmd2) {
    const MaskerPlan *plan = masker->plan;
    const double done = (double)step / (double)max_i64(plan->steps - 1, 1);
    const double temperature =
        plan->first_temperature * pow(plan->last_temperature / plan->first_temperature, done);
    *mmd2 = masker_gradient(masker, key, temperature, train, test, mask);
    if (!isfinite(*mmd2))
        return report_divergence(plan, step);
    learner_update(masker_learner(masker), step, plan->steps);
    // No later loss would show that the last update diverged.
    if (step + 1 == plan->steps && has_diverged(masker, train->rows.count))
        return report_divergence(plan, step);
    return STATUS_OK;
}
