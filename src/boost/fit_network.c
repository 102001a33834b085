// Trains the network by Adam, and keeps the running mean of its weights that the held-out rows like
// best.
#include "boost/stage.h"

#include "base/denormals.h"

#include <string.h>

enum { EPOCHS = 6, TRIAL_EPOCHS = 2, PATIENCE = 2, MIN_BATCH = 256, WARM_UP_STEPS = 30 };

// From a million rows up. Fewer get more of both penalties.
static const double RATE = 0.006, WEIGHT_DECAY = 0.03, GROUP_LASSO = 0.1;

// It may show nothing for so many steps.
enum { TAKE_OFF_STEPS = 300 };

// Until the network has gained this much, the lasso would silence all its inputs.
static const double TAKE_OFF_GAIN = 10;

// The running mean is over about the last tenth of the steps.
static const double MEAN_SPEED = 10;

static const float MOMENTUM_SPEED = 0.1F, SQUARES_SPEED = 0.01F;

enum { WEIGHTS, MOMENTUM, SQUARES, MEAN, BEST, ARRAYS };

int64_t training_size(void) {
    return (int64_t)ARRAYS * MAX_WEIGHTS;
}

static inline float *array_of(float *training, int which) {
    return training + (int64_t)which * MAX_WEIGHTS;
}

typedef struct {
    int count;
    float rate, decay, lasso, mean_share, epsilon;
    float corrections[2]; // of the two moments, which start at 0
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

ISA_BODY void take_step(Step step, const float *gradient, float *training) {
    float *weights = array_of(training, WEIGHTS), *momentum = array_of(training, MOMENTUM),
          *squares = array_of(training, SQUARES), *mean = array_of(training, MEAN);
#pragma omp simd
    for (int k = 0; k < step.count; k++) {
        momentum[k] += MOMENTUM_SPEED * (gradient[k] - momentum[k]);
        squares[k] += SQUARES_SPEED * (gradient[k] * gradient[k] - squares[k]);
        const float move = momentum[k] * step.corrections[0] /
                           (sqrtf(squares[k] * step.corrections[1]) + step.epsilon);
        weights[k] += step.rate * (move - step.decay * weights[k]);
    }
    shrink_inputs(step, weights);
#pragma omp simd
    for (int k = 0; k < step.count; k++)
        mean[k] += step.mean_share * (weights[k] - mean[k]);
}

ISA_VARIANTS(take_step, (Step step, const float *gradient, float *training),
             (step, gradient, training))

typedef struct {
    const Stage *stage;
    Backpropagation *backpropagation;
    double *sums;
    float *gradient;
    int epochs, batches;
} Fit;

// Step t, from 1. The rate holds for half of the steps, and then falls to a tenth.
static Step step_at(const Fit *fit, double t) {
    const Stage *stage = fit->stage;
    const BinnedRows *rows = stage->descent->rows;
    const double noise = clip(sqrt(1e6 / rows->total_rows), 1, 3),
                 left = 1 - t / fit->epochs / fit->batches;
    const bool has_taken_off = !stage->is_trial && stage_gain(stage->state) > TAKE_OFF_GAIN;
    return (Step){.count = weight_count(stage->ensemble->network),
                  .rate = (float)(RATE * fmin(t / WARM_UP_STEPS, 1) * fmin(1, 0.1 + 1.8 * left)),
                  .decay = (float)(WEIGHT_DECAY * noise),
                  .lasso = (float)(GROUP_LASSO * noise * has_taken_off),
                  .mean_share = (float)fmin(MEAN_SPEED / t, 1),
                  .epsilon = (float)(1e-6 * rows->fitted_weight / fit->batches + 1e-20),
                  .corrections = {(float)(1 / (1 - pow(1 - MOMENTUM_SPEED, t))),
                                  (float)(1 / (1 - pow(1 - SQUARES_SPEED, t)))}};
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
        memcpy(network->weights, array_of(fit->stage->training, WEIGHTS), count * sizeof(float));
        backpropagate(fit->backpropagation, network, (Slots){first, first + (int)part.count},
                      fit->sums);
        comm_reduce_all(rows->comm, fit->sums, count, MPI_DOUBLE, MPI_SUM);
        gradient_from_sums(fit->backpropagation, fit->sums, fit->gradient);
        ISA_VARIANT(rows->isa, take_step)
        (step_at(fit, (double)epoch * fit->batches + batch + 1), fit->gradient,
         fit->stage->training);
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
    float *training = stage->training;
    SCOPED_ARENA(scratch);
    const int batch_slots = (int)clip(ceil(MIN_BATCH * SLOT_COUNT / rows->total_rows), 1, 64);
    const Fit fit = {stage,
                     backpropagation_create(descent, &scratch),
                     ARENA_ARRAY(&scratch, double, MAX_WEIGHTS),
                     ARENA_ARRAY(&scratch, float, MAX_WEIGHTS),
                     .epochs = stage->is_trial ? TRIAL_EPOCHS : EPOCHS,
                     .batches = (int)divide_up(SLOT_COUNT - rows->held_out_slots, batch_slots)};
    TRY(comm_agree(rows->comm, arena_status(&scratch)));
    perceptron_start(rows->columns, stage->ranking, stage->key, network);
    if (state->step == 0) {
        memset(training, 0, training_size() * sizeof(float));
        memcpy(array_of(training, WEIGHTS), network->weights, sizeof network->weights);
    }
    while (state->step < fit.epochs) {
        run_epoch(&fit, (int)state->step++);
        memcpy(network->weights, array_of(training, MEAN), sizeof network->weights);
        const double loss = descent_loss_with(descent, perceptron_add, network, 1);
        if (loss < state->best_loss) {
            state->best_loss = loss;
            state->marked_step = state->step;
            memcpy(array_of(training, BEST), network->weights, sizeof network->weights);
        }
        state->step = has_stalled(&fit) ? fit.epochs : state->step;
        TRY(stage_step(stage, state->step / fit.epochs));
    }
    memcpy(network->weights, array_of(training, BEST), sizeof network->weights);
    // One that gains next to nothing is not worth its time in every later pass.
    stage->ensemble->size.networks = stage_gain(state) > stage->negligible;
    if (stage->ensemble->size.networks > 0 && !stage->is_trial)
        descent_add(descent, all_slots(), perceptron_add, network, 1);
    return STATUS_OK;
}
