// Trains the network by SOAP, and keeps the running mean of its weights that the held-out rows like
// best.
#include "boost/stage.h"

#include "base/denormals.h"
#include "boost/soap.h"
#include "comm/sums.h"

#include <string.h>

enum { EPOCHS = 6, TRIAL_EPOCHS = 2, PATIENCE = 2, WARM_UP_STEPS = 10 };

// Every step is an exchange, so a larger table gets larger batches and no more steps.
enum { BATCH_ROWS = 1024, MIN_BATCHES = 16, MAX_BATCHES = 128, MAX_TRIAL_BATCHES = 64 };

// At a million rows. Fewer get more of both penalties, and more get less.
static const double RATE = 0.02, WEIGHT_DECAY = 0.02, GROUP_LASSO = 0.2;

// It may show nothing for so many steps.
enum { TAKE_OFF_STEPS = 100 };

// Until the network has gained this much, the lasso would silence all its inputs.
static const double TAKE_OFF_GAIN = 10;

// The running mean is over about the last tenth of the steps.
static const double MEAN_SPEED = 10;

typedef struct {
    float weights[MAX_WEIGHTS], mean[MAX_WEIGHTS], best[MAX_WEIGHTS];
    Soap layers[HIDDEN_LAYERS + 1]; // the output's is the last
} Training;

int64_t training_size(void) {
    return sizeof(Training) / sizeof(float);
}

typedef struct {
    int count;
    float rate, decay, lasso, mean_share;
} Step;

// The group lasso, which silences the inputs that carry nothing. The constant is spared.
ISA_BODY void shrink_inputs(Step step, float *weights) {
    for (int first = layer_start(0) + UNITS; first < step.count; first += UNITS) {
        float *row = weights + first;
        const float factor = 1 - step.rate * step.lasso / sqrtf(unit_dot(row, row) + 1e-12F);
        for (int j = 0; j < UNITS; j++)
            row[j] *= factor > 0 ? factor : 0;
    }
}

ISA_BODY void move_weights(Step step, const float *moves, Training *training) {
    float *weights = training->weights, *mean = training->mean;
#pragma omp simd
    for (int k = 0; k < step.count; k++)
        weights[k] += step.rate * (moves[k] - step.decay * weights[k]);
    shrink_inputs(step, weights);
#pragma omp simd
    for (int k = 0; k < step.count; k++)
        mean[k] += step.mean_share * (weights[k] - mean[k]);
}

ISA_VARIANTS(move_weights, (Step step, const float *moves, Training *training),
             (step, moves, training))

typedef struct {
    const Stage *stage;
    Training *training;
    Backpropagation *backpropagation;
    int64_t *sums;
    float *gradient;
    int epochs, batches;
} Fit;

// Step t, from 1. The rate holds for half of the steps, and then falls to a tenth.
static Step step_at(const Fit *fit, double t) {
    const Stage *stage = fit->stage;
    const BinnedRows *rows = stage->descent->rows;
    const double noise = clip(sqrt(1e6 / rows->total_rows), 0.3, 3),
                 left = 1 - t / fit->epochs / fit->batches;
    const bool has_taken_off = !stage->is_trial && stage_gain(stage->state) > TAKE_OFF_GAIN;
    return (Step){.count = weight_count(stage->ensemble->network),
                  .rate = (float)(RATE * fmin(t / WARM_UP_STEPS, 1) * fmin(1, 0.1 + 1.8 * left)),
                  .decay = (float)(WEIGHT_DECAY * noise),
                  .lasso = (float)(GROUP_LASSO * noise * has_taken_off),
                  .mean_share = (float)fmin(MEAN_SPEED / t, 1)};
}

static void take_step(const Fit *fit, int64_t t) {
    const BinnedRows *rows = fit->stage->descent->rows;
    const float epsilon = (float)(1e-8 * rows->fitted_weight / fit->batches + 1e-20);
    Soap *layers = fit->training->layers;
    for (int l = 0; l < HIDDEN_LAYERS; l++)
        soap_step(rows->isa, &layers[l], t, epsilon,
                  l == 0 ? fit->stage->ensemble->network->input_count : UNITS,
                  fit->gradient + layer_start(l));
    soap_step(rows->isa, &layers[HIDDEN_LAYERS], t, epsilon, 1, fit->gradient);
    ISA_VARIANT(rows->isa, move_weights)(step_at(fit, (double)t), fit->gradient, fit->training);
}

// A batch is a run of slots.
static void run_epoch(const Fit *fit, int epoch) {
    const BinnedRows *rows = fit->stage->descent->rows;
    Perceptron *network = fit->stage->ensemble->network;
    const int count = weight_count(network);
    const Permutation order = permutation_make(random_subkey(fit->stage->key, epoch), fit->batches);
    SCOPED_FLUSH_DENORMALS;
    for (int batch = 0; batch < fit->batches; batch++) {
        const RowRange part = range_of_part(SLOT_COUNT - rows->held_out_slots,
                                            permutation_at(&order, batch), fit->batches);
        const int first = rows->held_out_slots + (int)part.first;
        memcpy(network->weights, fit->training->weights, count * sizeof(float));
        backpropagate(fit->backpropagation, network, (Slots){first, first + (int)part.count},
                      fit->sums);
        comm_share_sums(rows->comm, fit->sums, count);
        gradient_from_sums(fit->backpropagation, fit->sums, fit->gradient);
        take_step(fit, (int64_t)epoch * fit->batches + batch + 1);
    }
}

static bool has_stalled(const Fit *fit) {
    const Stage *stage = fit->stage;
    const StageState *state = stage->state;
    if (state->step * fit->batches < TAKE_OFF_STEPS)
        return false;
    return state->step - state->marked_step >= PATIENCE ||
           (stage->is_follower && stage_gain(state) < fmax(stage->negligible, 2));
}

Status fit_network(const Stage *stage) {
    const Descent *descent = stage->descent;
    const BinnedRows *rows = descent->rows;
    Perceptron *network = stage->ensemble->network;
    StageState *state = stage->state;
    Training *training = (Training *)stage->training;
    SCOPED_ARENA(scratch);
    const double batches = clip(rows->total_rows / BATCH_ROWS, MIN_BATCHES,
                                stage->is_trial ? MAX_TRIAL_BATCHES : MAX_BATCHES);
    const Fit fit = {stage,
                     training,
                     backpropagation_create(descent, &scratch),
                     ARENA_ARRAY(&scratch, int64_t, MAX_WEIGHTS),
                     ARENA_ARRAY(&scratch, float, MAX_WEIGHTS),
                     .epochs = stage->is_trial ? TRIAL_EPOCHS : EPOCHS,
                     .batches = (int)fmin(batches, SLOT_COUNT - rows->held_out_slots)};
    TRY(comm_agree(rows->comm, arena_status(&scratch)));
    perceptron_start(rows->columns, stage->ranking, stage->key, network);
    if (state->step == 0) {
        memset(training, 0, sizeof *training);
        memcpy(training->weights, network->weights, sizeof network->weights);
    }
    while (state->step < fit.epochs) {
        run_epoch(&fit, (int)state->step++);
        memcpy(network->weights, training->mean, sizeof network->weights);
        const double loss = descent_loss_with(descent, perceptron_add, network, 1);
        if (loss < state->best_loss) {
            state->best_loss = loss;
            state->marked_step = state->step;
            memcpy(training->best, network->weights, sizeof network->weights);
        }
        state->step = has_stalled(&fit) ? fit.epochs : state->step;
        TRY(stage_step(stage, state->step / fit.epochs));
    }
    memcpy(network->weights, training->best, sizeof network->weights);
    // One that gains next to nothing is not worth its time in every later pass.
    stage->ensemble->size.networks = stage_gain(state) > stage->negligible;
    if (stage->ensemble->size.networks > 0 && !stage->is_trial)
        descent_add(descent, all_slots(), perceptron_add, network, 1);
    return STATUS_OK;
}
