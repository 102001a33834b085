// Trains the network by Adam, and keeps the running mean of its weights that the held-out rows like
// best.
#include "boost/stage.h"

#include "boost/product.h"
#include "boost/tune.h"

#include <string.h>

enum { WEIGHTS, MOMENTUM, SQUARES, MEAN, BEST, ARRAYS };

int64_t training_size(void) {
    return (int64_t)ARRAYS * MAX_WEIGHTS;
}

typedef struct {
    float rate, decay, mean_share, beta, epsilon;
    float corrections[2];
} AdamStep;

ISA_BODY void adam(AdamStep step, int count, const float *gradient, float *training) {
    float *weights = training, *momentum = training + (int64_t)MOMENTUM * MAX_WEIGHTS,
          *squares = training + (int64_t)SQUARES * MAX_WEIGHTS;
#pragma omp simd
    for (int k = 0; k < count; k++) {
        momentum[k] += step.beta * (gradient[k] - momentum[k]);
        squares[k] += 0.01F * (gradient[k] * gradient[k] - squares[k]);
        const float move = momentum[k] * step.corrections[0] /
                           (sqrtf(squares[k] * step.corrections[1]) + step.epsilon);
        weights[k] += step.rate * (move - step.decay * weights[k]);
    }
}

ISA_VARIANTS(adam, (AdamStep step, int count, const float *gradient, float *training),
             (step, count, gradient, training))

// The group lasso, which silences the inputs that carry nothing.
static void shrink_inputs(int inputs, float amount, float *weights) {
    for (int64_t k = 1; k < inputs; k++) {
        float *row = weights + layer_start(0) + k * UNITS, squares = 1e-12F;
        for (int j = 0; j < UNITS; j++)
            squares += row[j] * row[j];
        const float factor = fmaxf(1 - amount / sqrtf(squares), 0);
        for (int j = 0; j < UNITS; j++)
            row[j] *= factor;
    }
}

typedef struct {
    const Stage *stage;
    Backpropagation *backpropagation;
    double *sums;
    float *gradient;
    int epochs, batches;
} Fit;

static float *array_of(const Fit *fit, int which) {
    return fit->stage->training + (int64_t)which * MAX_WEIGHTS;
}

static void run_epoch(const Fit *fit, int epoch) {
    const BinnedRows *rows = fit->stage->descent->rows;
    Perceptron *network = fit->stage->ensemble->network;
    const int count = weight_count(network);
    const Permutation order = permutation_make(random_subkey(fit->stage->key, epoch), fit->batches);
    const double steps = (double)fit->epochs * fit->batches;
    const double base = TUNE(N_RATE, 0.01), decay = TUNE(N_DECAY, 0.03),
                 floor_ = TUNE(N_FLOOR, 0.1), ema = TUNE(N_EMA, 10), lasso = TUNE(N_LASSO, 0.1),
                 beta = TUNE(N_BETA, 0.1);
    for (int batch = 0; batch < fit->batches; batch++) {
        const RowRange part = range_of_part(SLOT_COUNT - rows->held_out_slots,
                                            permutation_at(&order, batch), fit->batches);
        const int first = rows->held_out_slots + (int)part.first;
        memcpy(network->weights, array_of(fit, WEIGHTS), count * sizeof(float));
        backpropagate(fit->backpropagation, network, (Slots){first, first + (int)part.count},
                      fit->sums);
        comm_reduce_all(rows->comm, fit->sums, count, MPI_DOUBLE, MPI_SUM);
        gradient_from_sums(fit->backpropagation, fit->sums, fit->gradient);
        const double t = (double)epoch * fit->batches + batch + 1;
        const double rate =
            base * fmin(t / 30, 1) * (floor_ + (1 - floor_) * fmin(1, 2 * (1 - t / steps)));
        const AdamStep step = {
            .rate = (float)rate,
            .decay = (float)decay,
            .beta = (float)beta,
            .epsilon = (float)(1e-6 * rows->fitted_weight / fit->batches),
            .corrections = {(float)(1 / (1 - pow(1 - beta, t))), (float)(1 / (1 - pow(0.99, t)))}};
        ISA_VARIANT(rows->isa, adam)(step, count, fit->gradient, fit->stage->training);
        float *weights = array_of(fit, WEIGHTS), *mean = array_of(fit, MEAN);
        shrink_inputs(network->input_count, (float)(rate * lasso), weights);
        const float share = (float)fmin(ema / t, 1);
        for (int k = 0; k < count; k++)
            mean[k] += share * (weights[k] - mean[k]);
    }
}

Status fit_network(const Stage *stage) {
    const Descent *descent = stage->descent;
    const BinnedRows *rows = descent->rows;
    Perceptron *network = stage->ensemble->network;
    StageState *state = stage->state;
    SCOPED_ARENA(scratch);
    const int slots = SLOT_COUNT - rows->held_out_slots;
    const Fit fit = {
        stage,
        backpropagation_create(descent, &scratch),
        ARENA_ARRAY(&scratch, double, MAX_WEIGHTS),
        ARENA_ARRAY(&scratch, float, MAX_WEIGHTS),
        .epochs = (int)(stage->is_trial ? TUNE(N_TRIAL, 2) : TUNE(N_EPOCHS, 6)),
        .batches =
            slots / (int)clip(ceil(TUNE(N_BATCH, 256) * SLOT_COUNT / rows->total_rows), 1, 64)};
    TRY(comm_agree(rows->comm, arena_status(&scratch)));
    perceptron_start(rows->columns, stage->ranking, stage->key, network);
    if (state->step == 0) {
        memset(stage->training, 0, training_size() * sizeof(float));
        memcpy(array_of(&fit, WEIGHTS), network->weights, sizeof network->weights);
    }
    while (state->step < fit.epochs) {
        run_epoch(&fit, (int)state->step++);
        memcpy(network->weights, array_of(&fit, MEAN), sizeof network->weights);
        const double loss = descent_loss_with(descent, perceptron_add, network, 1);
        TRACE("  epoch %g gain %.1f\n", state->step, state->first_loss - loss);
        if (loss < state->best_loss) {
            state->best_loss = loss;
            state->marked_step = state->step;
            memcpy(array_of(&fit, BEST), network->weights, sizeof network->weights);
        }
        if (state->step - state->marked_step >=
            (state->marked_step == 0 && stage->is_follower ? 1 : 2))
            state->step = fit.epochs;
        TRY(stage_step(stage, state->step / fit.epochs));
    }
    memcpy(network->weights, array_of(&fit, BEST), sizeof network->weights);
    stage->ensemble->size.networks = state->marked_step > 0;
    if (state->marked_step > 0 && !stage->is_trial)
        descent_add(descent, (Slots){0, SLOT_COUNT}, perceptron_add, network, 1);
    return STATUS_OK;
}
