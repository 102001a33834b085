#include "model/model.h"

#include "comm/memory.h"
#include "job/job.h"
#include "model/bounds.h"
#include "nn/network.h"

enum { CHUNK_BYTES = 1 << 22, MIN_CHUNK_ROWS = 16 };

// In lengths of a column's range: how far beyond it the networks begin to lose their say in a
// blend, and where it is gone. A probability cannot run away, so for classes they keep a part of
// it.
static const double full_reach = 0.1, last_reach = 0.3, least_trust = 0.5;

typedef struct {
    Network network;
    NetworkPass *pass;
    float *inputs, *outputs, *cells;
    uint8_t *bins;
} Workspace;

double network_trust(const Model *model, const float *row) {
    const InputLayout *layout = &model->layout;
    double furthest = 0;
    for (int c = 0; c < layout->column_count; c++) {
        // The networks' input for a constant is clipped to it.
        const double excess = beyond_range(layout, row, c);
        furthest = excess > furthest && isfinite(excess) ? excess : furthest;
    }
    return clip((last_reach - furthest) / (last_reach - full_reach),
                target_has_classes(&model->target) ? least_trust : 0, 1);
}

static double network_share(const Model *model, const float *row) {
    return model->members > 0 && model_has_trees(model)
               ? model->network_share * network_trust(model, row)
               : model->members > 0;
}

// Adds work->outputs, times each row's share. A lone logit speaks for the second of two classes.
static void add_outputs(const Target *target, Workspace *work, const double *shares, int64_t count,
                        double *predictions) {
    const int outputs = target_output_width(target), width = target_prediction_width(target);
    for (int64_t i = 0; i < count; i++)
        for (int k = 0; k < outputs && shares[i] > 0; k++)
            predictions[i * width + width - outputs + k] +=
                shares[i] * work->outputs[i * outputs + k];
}

static void add_networks(const Model *model, Workspace *work, const float *rows, int64_t count,
                         const double *shares, double *predictions) {
    const Target *target = &model->target;
    layout_expand(&model->layout, rows, count, work->inputs);
    for (int member = 0; member < model->members; member++) {
        work->network.parameters = model->parameters + member * work->network.parameter_count;
        task_predictions(target_loss(target),
                         network_forward(&work->network, work->pass, work->inputs, count), count,
                         target_output_width(target), work->outputs);
        add_outputs(target, work, shares, count, predictions);
    }
}

static void add_trees(const Model *model, Workspace *work, const float *rows, int64_t count,
                      const double *shares, double *predictions) {
    const InputLayout *layout = &model->layout;
    const int64_t width = layout->row_cells;
    // A level that training never saw is missing.
    for (int64_t i = 0; i < count; i++)
        for (int c = 0; c < width; c++)
            work->cells[i * width + c] =
                layout_is_missing(layout, rows + i * width, c) ? NAN : rows[i * width + c];
    forest_scores(&model->forest, work->cells, (int)width, (int)count, work->bins, work->outputs);
    task_predictions(target_loss(&model->target), work->outputs, count, model->forest.outputs,
                     work->outputs);
    add_outputs(&model->target, work, shares, count, predictions);
}

static void predict_chunk(const Model *model, Workspace *work, const float *rows, int64_t count,
                          double *predictions) {
    const int width = target_prediction_width(&model->target);
    double of_networks[BINNED_TILE], of_trees[BINNED_TILE], most = 0;
    for (int64_t i = 0; i < count; i++) {
        of_networks[i] = network_share(model, rows + i * model->layout.row_cells);
        of_trees[i] = 1 - of_networks[i];
        most = fmax(most, of_networks[i]);
    }
    if (most > 0) {
        add_networks(model, work, rows, count, of_networks, predictions);
        for (int64_t at = 0; at < count * width; at++)
            predictions[at] /= model->members;
    }
    if (model_has_trees(model))
        add_trees(model, work, rows, count, of_trees, predictions);
    for (int64_t i = 0; i < count; i++) {
        if (width == 1)
            predictions[i] = target_decode(&model->target, predictions[i]);
        else if (width == 2)
            predictions[2 * i] = 1 - predictions[2 * i + 1];
    }
}

static int64_t chunk_rows(const Model *model, int64_t rows) {
    const int64_t row_bytes = model->members > 0 ? pass_bytes_per_row(&model->spec) : 1;
    const int64_t fitting = max_i64(CHUNK_BYTES / row_bytes, MIN_CHUNK_ROWS);
    return min_i64(min_i64(fitting, BINNED_TILE), max_i64(rows, 1));
}

static Workspace workspace_create(Arena *arena, const Model *model, int64_t chunk) {
    Workspace work = {
        .outputs = ARENA_ARRAY(arena, float, (chunk * target_prediction_width(&model->target)))};
    if (model->members > 0) {
        work.network = network_create(arena, &model->spec);
        work.pass = pass_create(arena, &model->spec, chunk);
        work.inputs = ARENA_ARRAY(arena, float, chunk * model->layout.width);
    }
    if (model_has_trees(model)) {
        work.cells = ARENA_ARRAY(arena, float, chunk * model->layout.row_cells);
        work.bins = arena_alloc(arena, model->forest.trees.columns.count, BINNED_TILE);
    }
    return work;
}

Status model_predict(const Job *job, const Model *model, const RowMatrix *rows, Arena *arena,
                     double **predictions) {
    TRY(comm_agree(job->comm, memory_reserve_blas()));
    const int width = target_prediction_width(&model->target);
    const int64_t count = rows->rows.count, chunk = chunk_rows(model, count);
    SCOPED_ARENA(scratch);
    Workspace work = workspace_create(&scratch, model, chunk);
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
