#include "train/data.h"

#include "mmd/statistic.h"
#include "model/bounds.h"

#include <math.h>

Status training_data_create(const Job *job, Arena *arena, InputLayout layout, RowMatrix train,
                            RowMatrix test, TrainingData *data) {
    const Comm comm = job->comm;
    *data = (TrainingData){.layout = layout,
                           .train = {.matrix = train},
                           .test = {.matrix = test},
                           .train_missing = ARENA_ARRAY(arena, double, layout.column_count),
                           .test_missing = ARENA_ARRAY(arena, double, layout.column_count)};
    TRY(comm_agree(comm, arena_status(arena)));
    layout_missing_rates(comm, &layout, &train, data->train_missing);
    layout_missing_rates(comm, &layout, &test, data->test_missing);
    TRY(bounds_fit(comm, arena, &layout, &train, &data->bounds));
    return bounds_apply(job, &layout, data->bounds, "the test table", &test);
}

Status training_data_weigh(Comm comm, Arena *arena, const double *weights, TrainingData *data) {
    data->train.weights = ARENA_ARRAY(arena, float, data->train.matrix.rows.count);
    TRY(comm_agree(comm, arena_status(arena)));
    mmd_narrow_weights(comm, data->train.matrix.rows, weights, data->train.weights);
    return STATUS_OK;
}

int64_t training_data_unlabelled(Comm comm, const TrainingData *data) {
    int64_t count = 0;
    for (int64_t i = 0; i < data->train.matrix.rows.count; i++)
        count += isnan(data->train.targets[i]) != 0;
    return comm_sum_i64(comm, count);
}
