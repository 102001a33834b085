#include "train/footprint.h"

#include "comm/memory.h"
#include "mmd/blocks.h"
#include "train/guard/familiar.h"
#include "train/trees.h"

#include <math.h>

static double parameter_bytes(const LearnerPlan *learner) {
    return sizeof(float) * (double)network_spec_parameters(&learner->spec);
}

// Weights, gradient and the optimiser's moments.
static double learner_bytes(const LearnerPlan *learner) {
    return (2 + optimiser_moments(learner->optimiser)) * parameter_bytes(learner);
}

// The loss holds the blocks that this rank has a part in, and its points with their gradient.
static double mmd_bytes(double batch, double own, int64_t width) {
    const double held = fmin(batch, 3 * own + 24.0 * BLOCK_ROWS);
    return (held + 2 * own) * sizeof(float) * (double)width + 2 * kernel_bytes((int)width);
}

// Each predictor also keeps its best weights, and those of every member of its ensemble.
static double predictor_bytes(const TrainPlan *plan, Comm comm, double row) {
    const LearnerPlan *learner = &plan->predictor;
    const int layers = matched_layer_count(plan->matching.kind);
    const double batch = (double)(plan->batch + (layers > 0 ? plan->test_batch : 0));
    const double validating = fmin((double)plan->batch / comm.size, 256);
    double bytes =
        plan_predictor_count(plan) *
            (learner_bytes(learner) + (1 + plan->members) * parameter_bytes(learner)) +
        (batch / comm.size + validating) * (row + (double)pass_bytes_per_row(&learner->spec));
    for (int i = 0; i < layers; i++)
        bytes += mmd_bytes(batch, 1.5 * batch / comm.size,
                           network_spec_width(&learner->spec, plan->matching.layers[i]));
    return bytes;
}

static double masker_bytes(const TrainPlan *plan, Comm comm, int width) {
    const MaskerPlan *masker = &plan->masker;
    const double masked = (double)max_i64(plan->batch, masker->solo_batch);
    const double goal = (double)max_i64(plan->test_batch, masker->solo_test_batch);
    const double own = masked / comm.size, row = 4.0 * width, mask = 4.0 * masker->column_count;
    if (!masker_learns(masker))
        return own * mask;
    return learner_bytes(&masker->learner) + goal / comm.size * row +
           own * (row + 4 * mask + (double)pass_bytes_per_row(&masker->learner.spec)) +
           mmd_bytes(masked + goal, own, width);
}

// Rows of the tables that a rank has copied, of which the `last` were fetched at once.
static double copied_bytes(Comm comm, double row, double rows, double last) {
    return (rows * row + fetch_bytes(comm, last * row)) / comm.size;
}

static double assessment_bytes(const TrainPlan *plan, const TrainingData *data, Comm comm) {
    const double row = 4.0 * data->layout.row_cells, input = 4.0 * data->layout.width;
    const double test = fmin((double)data->test.matrix.rows.total, MAX_GUARD_ROWS);
    const double train = fmin((double)plan->fitted_rows, MAX_GUARD_ROWS);
    const bool is_assessed = plan->lambda > 0;
    // model_predict takes up to 512 rows at a time.
    const double predicting =
        input *
        fmin(512, (is_assessed ? fmax(train, test) : (double)plan->validation_rows) / comm.size);
    if (!is_assessed)
        return predicting;
    if (plan->guard == GUARD_OFF)
        return predicting + copied_bytes(comm, row, test, test);
    // Whether the guard looks for familiar rows depends on what it finds, so half is counted.
    return predicting +
           copied_bytes(comm, row, test + train + familiar_copied_rows(train, test) / 2, train);
}

// A rank's members, their loop and its rows, all whole.
static double spread_bytes(const TrainPlan *plan, const TrainingData *data, Comm comm) {
    const double row = 4.0 * data->layout.row_cells + 8;
    const int64_t train =
        comm.size > 1 || data->train.matrix.value_spool ? data->train.matrix.rows.total : 0;
    const double members = (double)divide_up(plan->members, comm.size) * plan_predictor_count(plan);
    return (members + 1) * learner_bytes(&plan->predictor) +
           row * (double)(train + plan_copied_test_rows(plan, data) + 2 * plan->validation_rows) +
           8.0 * data->layout.width * (double)(plan->batch + plan->test_batch);
}

double plan_bytes(const TrainPlan *plan, const TrainingData *data, Comm comm, double preview_rows,
                  bool is_streamed) {
    const double row = 4.0 * data->layout.row_cells, held_out = (double)plan->validation_rows;
    const double batches = (double)max_i64(plan->batch + plan->test_batch,
                                           plan->masker.solo_batch + plan->masker.solo_test_batch);
    const double stepping = copied_bytes(comm, row, batches, batches / 2);
    const double masking = masker_bytes(plan, comm, data->layout.width);
    if (!plan_has_model(plan))
        return masking + stepping;
    const EnsembleBytes trees =
        arch_has_trees(plan->arch)
            ? trees_bytes_needed(data->train.matrix.rows.total, data->layout.row_cells,
                                 target_output_width(&data->target), comm.size)
            : (EnsembleBytes){0};
    const double boosting = trees.work + (is_streamed ? 0 : trees.spooled);
    const double looked_at =
        fmin(held_out, fmax(256, (double)plan->steps * (double)plan->batch / (8 * HISTORY_POINTS)));
    const double previewed = fmin(preview_rows, (double)data->train.matrix.rows.total);
    const double previews =
        copied_bytes(comm, row, 2 * previewed + fmin(preview_rows, held_out), previewed);
    const double passing =
        fmax(fmax(plan->is_spread ? spread_bytes(plan, data, comm) : stepping, previews),
             assessment_bytes(plan, data, comm));
    return masking + (plan->steps > 0 ? predictor_bytes(plan, comm, 4.0 * data->layout.width) : 0) +
           copied_bytes(comm, row, held_out + looked_at, 0) +
           fmax(fmax(passing, boosting), copied_bytes(comm, row, 0, held_out));
}
