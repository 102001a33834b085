#include "train/gaps.h"

#include "mmd/loss.h"
#include "train/objective.h"

#include <string.h>

enum { MAX_ROWS = 128 };

static Status measure_masked(Comm comm, const TrainPlan *plan, const Examples *train,
                             const Examples *test, double *mmd2) {
    const MmdLossOptions options = {.bandwidths = plan->masker.bandwidths,
                                    .width = train->matrix.width,
                                    .unbiased = true,
                                    .max_x = train->matrix.rows.total,
                                    .max_y = test->matrix.rows.total};
    SCOPED_ARENA(scratch);
    MmdLoss *loss;
    TRY(mmd_loss_create(comm, &scratch, &options, &loss));
    *mmd2 = mmd_loss_evaluate(loss,
                              (MmdSide){.total = options.max_x,
                                        .values = train->matrix.values,
                                        .weights = train->weights},
                              (MmdSide){.total = options.max_y, .values = test->matrix.values});
    return STATUS_OK;
}

static Status measure_hidden(Comm comm, const TrainPlan *plan, const Model *model,
                             const Batch *train, const Batch *test, double *mmd2) {
    MatchingPlan matching = plan->matching;
    matching.kind = MATCH_LAST_LAYER;
    SCOPED_ARENA(scratch);
    Learner learner = learner_create(&scratch, &plan->predictor);
    Objective objective = {.comm = comm,
                           .layout = &model->layout,
                           .loss = target_loss(&model->target),
                           .mean_weight = 1};
    TRY(objective_allocate(&scratch, &model->spec, &matching, train->rows.total, test->rows.total,
                           &objective));
    memcpy(learner.network.parameters, model->parameters,
           learner.network.parameter_count * sizeof(float));
    objective_set_batch(&objective, train, (Mask){0}, test);
    *mmd2 = objective_gradient(&objective, &learner, 1).mmd2;
    return STATUS_OK;
}

Status gaps_measure(const TrainPlan *plan, Masker *masker, const Model *model, BatchGaps *gaps) {
    const Comm comm = masker->comm;
    const TrainingData *data = masker->data;
    const RandomKey key = random_key(plan->seed, "gaps");
    const int64_t rows = min_i64(masker->max_train, MAX_ROWS);
    SCOPED_ARENA(scratch);
    Examples train, test;
    TRY(subset_copy(comm, &scratch, subset_of_all(&data->train, key), rows, &train));
    TRY(subset_copy(comm, &scratch, subset_of_all(&data->test, key), rows, &test));
    const Batch masked = examples_chunk(&train, 0, rows), plain = examples_chunk(&test, 0, rows);
    Mask mask;
    TRY(masker_draw(masker, key, &masked, &mask));
    layout_expand(&data->layout, masked.values, masked.rows.count, mask, train.matrix.values);
    layout_expand(&data->layout, plain.values, plain.rows.count, (Mask){0}, test.matrix.values);
    TRY(measure_masked(comm, plan, &train, &test, &gaps->masked));
    return model ? measure_hidden(comm, plan, model, &masked, &plain, &gaps->hidden) : STATUS_OK;
}
