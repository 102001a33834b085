#include "train/guard/validation.h"

#include "train/history.h"
#include "train/holdout.h"

#include <math.h>
#include <string.h>

enum { CHUNK_ROWS = 256, MIN_SAMPLE_ROWS = 256, STAND_IN_ROWS = 4096 };

static double labelled_weight(const Examples *examples, int64_t row) {
    return isnan(examples->targets[row]) ? 0 : examples_weight(examples, row);
}

static double total_weight(Comm comm, const Examples *examples) {
    ExactSum sum = {0};
    for (int64_t i = 0; i < examples->matrix.rows.count; i++)
        exact_sum_add(&sum, labelled_weight(examples, i));
    comm_sum_exact(comm, &sum, 1);
    return exact_sum_value(&sum);
}

// The variance of the targets, or the entropy of the classes.
static Status find_constant_loss(Comm comm, const Target *target, ScoredRows *rows) {
    const Examples *examples = &rows->examples;
    const int classes = target->classes.count, count = classes > 0 ? classes : 2;
    SCOPED_ARENA(scratch);
    double *means = ARENA_ARRAY(&scratch, double, count);
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (int64_t i = 0; i < examples->matrix.rows.count; i++) {
        const double weight = labelled_weight(examples, i), value = examples->targets[i];
        if (weight > 0 && classes > 0) {
            means[(int)value] += weight / rows->weight;
        } else if (weight > 0) {
            means[0] += weight / rows->weight * value;
            means[1] += weight / rows->weight * square(value);
        }
    }
    comm_reduce_all(comm, means, count, MPI_DOUBLE, MPI_SUM);
    rows->constant_loss = classes > 0 ? 0 : means[1] - square(means[0]);
    for (int k = 0; k < classes; k++)
        rows->constant_loss -= means[k] > 0 ? means[k] * log(means[k]) : 0;
    return STATUS_OK;
}

static Status measure_rows(Comm comm, const Target *target, ScoredRows *rows) {
    rows->weight = total_weight(comm, &rows->examples);
    return find_constant_loss(comm, target, rows);
}

Status validation_create(Comm comm, Arena *arena, const TrainPlan *plan, const TrainingData *data,
                         Masker *masker, Validation *validation) {
    const int64_t chunk = plan->steps > 0 ? min_i64(masker->max_drawn, CHUNK_ROWS) : 0;
    *validation = (Validation){.fitted = holdout_rest(data),
                               .all.examples = data->held_out.rows,
                               .data = data,
                               .masker = masker,
                               .key = random_key(plan->seed, "validation masks"),
                               .chunk_rows = chunk,
                               .pass = pass_create(arena, &plan->predictor.spec, chunk),
                               .inputs = ARENA_ARRAY(arena, float, chunk * data->layout.width)};
    TRY(comm_agree(comm, arena_status(arena)));
    validation->mean_fitted_weight =
        total_weight(comm, &data->train) / (double)validation->fitted.count;
    if (validation->mean_fitted_weight == 0)
        return REFUSE("no row that is left for training has both a label and a weight above 0; "
                      "check the labels and --weights, or lower --validation");
    TRY(measure_rows(comm, &data->target, &validation->all));
    validation->is_held_out = validation->all.weight > 0;
    if (!validation->is_held_out) {
        TRY(subset_copy(comm, arena, validation->fitted, STAND_IN_ROWS, &validation->all.examples));
        return measure_rows(comm, &data->target, &validation->all);
    }
    // All the looks at the sample together read an eighth as many rows as training does.
    const double affordable = (double)plan->steps * (double)plan->batch / (8 * HISTORY_POINTS);
    TRY(holdout_copy(comm, arena, &data->held_out.rows,
                     (int64_t)clip(affordable, MIN_SAMPLE_ROWS, 1e15),
                     &validation->sample.examples));
    return measure_rows(comm, &data->target, &validation->sample);
}

Status validation_losses(Validation *validation, const ScoredRows *rows, const Network *networks,
                         int count, double *losses) {
    const Comm comm = validation->masker->comm;
    const InputLayout *layout = &validation->data->layout;
    const Target *target = &validation->data->target;
    const int64_t chunks = examples_chunk_count(comm, &rows->examples, validation->chunk_rows);
    memset(losses, 0, count * sizeof *losses);
    for (int64_t number = 0; number < chunks; number++) {
        const Batch chunk = examples_chunk(&rows->examples, number, validation->chunk_rows);
        Mask mask;
        TRY(masker_draw(validation->masker, validation->key, &chunk, &mask));
        layout_expand_masked(layout, chunk.values, chunk.rows.count, mask, validation->inputs);
        for (int i = 0; i < count; i++) {
            const float *outputs = network_forward(&networks[i], validation->pass,
                                                   validation->inputs, chunk.rows.count);
            const LabelledOutputs labelled = {.rows = chunk.rows.count,
                                              .width = target_output_width(target),
                                              .outputs = outputs,
                                              .targets = chunk.targets,
                                              .weights = chunk.weights};
            losses[i] += task_loss(target_loss(target), labelled, 1 / rows->weight, NULL);
        }
    }
    comm_reduce_all(comm, losses, count, MPI_DOUBLE, MPI_SUM);
    return STATUS_OK;
}
