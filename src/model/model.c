#include "model/model.h"

#include "comm/memory.h"
#include "job/job.h"
#include "nn/network.h"

enum { CHUNK_BYTES = 1 << 22, MIN_CHUNK_ROWS = 16, MAX_CHUNK_ROWS = 512 };

typedef struct {
    Network network;
    NetworkPass *pass;
    float *inputs, *outputs;
} Workspace;

static void predict_chunk(const Model *model, Workspace *work, const float *rows, int64_t count,
                          double *predictions) {
    const Target *target = &model->target;
    const int outputs = target_output_width(target), width = target_prediction_width(target);
    layout_expand(&model->layout, rows, count, work->inputs);
    for (int member = 0; member < model->members; member++) {
        work->network.parameters = model->parameters + member * work->network.parameter_count;
        task_predictions(target_loss(target),
                         network_forward(&work->network, work->pass, work->inputs, count), count,
                         outputs, work->outputs);
        // A lone logit speaks for the second of two classes.
        for (int64_t i = 0; i < count; i++)
            for (int k = 0; k < outputs; k++)
                predictions[i * width + width - outputs + k] += work->outputs[i * outputs + k];
    }
    for (int64_t at = 0; at < count * width; at++)
        predictions[at] /= model->members;
    for (int64_t i = 0; i < count; i++) {
        if (width == 1)
            predictions[i] = target_decode(target, predictions[i]);
        else if (width == 2)
            predictions[2 * i] = 1 - predictions[2 * i + 1];
    }
}

static int64_t chunk_rows(const NetworkSpec *spec, int64_t rows) {
    const int64_t fitting = max_i64(CHUNK_BYTES / pass_bytes_per_row(spec), MIN_CHUNK_ROWS);
    return min_i64(min_i64(fitting, MAX_CHUNK_ROWS), max_i64(rows, 1));
}

Status model_predict(const Job *job, const Model *model, const RowMatrix *rows, Arena *arena,
                     double **predictions) {
    TRY(comm_agree(job->comm, memory_reserve_blas()));
    const int width = target_prediction_width(&model->target);
    const int64_t count = rows->rows.count;
    const int64_t chunk = chunk_rows(&model->spec, count);
    SCOPED_ARENA(scratch);
    Workspace work = {.network = network_create(&scratch, &model->spec),
                      .pass = pass_create(&scratch, &model->spec, chunk),
                      .inputs = ARENA_ARRAY(&scratch, float, chunk * model->layout.width),
                      .outputs = ARENA_ARRAY(&scratch, float, (chunk * width))};
    *predictions = ARENA_ARRAY(arena, double, (count * width));
    TRY(comm_agree(job->comm, arenas_status(arena, &scratch)));
    Status status = STATUS_OK;
    for (int64_t first = 0; first < count && status == STATUS_OK; first += chunk) {
        const int64_t taken = min_i64(chunk, count - first);
        predict_chunk(model, &work, matrix_rows(rows, first, taken), taken,
                      *predictions + first * width);
        status = job_poll(job, (double)first / (double)count);
    }
    return comm_agree(job->comm, status);
}
