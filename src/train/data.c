#include "train/data.h"

#include "mmd/statistic.h"
#include "model/bounds.h"

#include <math.h>

Status training_data_create(Comm comm, Arena *arena, const Frame frames[2], Shape image,
                            TrainingData *data) {
    data->layout = layout_create(arena, frames[0].encoder, image);
    data->train.matrix = data->recorded = frames[0].cells;
    data->test.matrix = frames[1].cells;
    data->train_missing = ARENA_ARRAY(arena, double, data->layout.column_count);
    data->test_missing = ARENA_ARRAY(arena, double, data->layout.column_count);
    TRY(comm_agree(comm, arena_status(arena)));
    layout_missing_rates(comm, &data->layout, &data->train.matrix, data->train_missing);
    layout_missing_rates(comm, &data->layout, &data->test.matrix, data->test_missing);
    return bounds_fit(comm, &data->train.matrix, data->train_missing, &data->layout);
}

Status training_data_weigh(Comm comm, Arena *arena, const double *weights, TrainingData *data) {
    data->train.weights = ARENA_ARRAY(arena, float, data->train.matrix.rows.count);
    TRY(comm_agree(comm, arena_status(arena)));
    mmd_narrow_weights(comm, data->train.matrix.rows, weights, data->train.weights);
    return STATUS_OK;
}

void training_data_count_labelled(Comm comm, TrainingData *data) {
    const InputLayout *layout = &data->layout;
    double *rates = memset(data->train_missing, 0, layout->column_count * sizeof *rates);
    int64_t labelled = 0;
    for (int64_t i = 0; i < data->train.matrix.rows.count; i++) {
        if (isnan(data->train.targets[i]))
            continue;
        const float *row = matrix_rows(&data->train.matrix, i, 1);
        for (int c = 0; c < layout->column_count; c++)
            rates[c] += layout_is_missing(layout, row, c);
        labelled++;
    }
    comm_reduce_all(comm, rates, layout->column_count, MPI_DOUBLE, MPI_SUM);
    labelled = comm_sum_i64(comm, labelled);
    for (int c = 0; c < layout->column_count; c++)
        rates[c] /= (double)labelled;
}

int64_t training_data_unlabelled(Comm comm, const TrainingData *data) {
    int64_t count = 0;
    for (int64_t i = 0; i < data->train.matrix.rows.count; i++)
        count += isnan(data->train.targets[i]) != 0;
    return comm_sum_i64(comm, count);
}
