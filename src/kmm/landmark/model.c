#include "kmm/weight_model.h"

#include "comm/matrix.h"
#include "kmm/landmark/passes.h"
#include "store/json.h"

#include <math.h>

Status landmark_model_put(H5Writer *writer, const LandmarkModel *model, const Encoder *encoder,
                          const float *centre) {
    SCOPED_JSON *description =
        json_pack("{s:i, s:o, s:f, s:f, s:o}", "landmarks", model->count, "sigma",
                  json_numbers(model->bandwidths.sigma, model->bandwidths.count), "offset",
                  model->offset, "bound", model->bound, "encoder", encoder_to_json(encoder));
    TRY(comm_agree(writer->output.comm,
                   description ? STATUS_OK : FAIL("out of memory while saving the model")));
    h5_put_json(writer, "description", description);
    h5_put_array(writer, "centre", (ArrayShape){VALUE_FLOAT, 1, {model->width}}, centre);
    h5_put_array(writer, "landmarks", (ArrayShape){VALUE_FLOAT, 2, {model->count, model->width}},
                 model->points);
    h5_put_array(writer, "coefficients", (ArrayShape){VALUE_DOUBLE, 1, {model->count}},
                 model->coefficients);
    return STATUS_OK;
}

static bool read_description(const json_t *description, LandmarkModel *model) {
    const json_t *sigma = json_object_get(description, "sigma");
    const double count = json_number_at(description, "landmarks");
    model->offset = json_number_at(description, "offset");
    model->bound = json_number_at(description, "bound");
    bool is_valid = count >= 1 && count <= MAX_LANDMARKS && isfinite(model->offset) &&
                    model->bound > 0 && json_array_size(sigma) >= 1 &&
                    json_array_size(sigma) <= MAX_BANDWIDTHS;
    model->count = is_valid ? (int)count : 0;
    for (size_t i = 0; is_valid && i < json_array_size(sigma); i++) {
        const double value = json_number_value(json_array_get(sigma, i));
        model->bandwidths.sigma[model->bandwidths.count++] = value;
        is_valid = value >= MIN_SIGMA && value <= MAX_SIGMA;
    }
    return is_valid;
}

static bool is_finite(const StoredLandmarkModel *stored) {
    const LandmarkModel *model = &stored->model;
    double sum = 0;
    for (int l = 0; l < model->count; l++)
        sum += model->coefficients[l];
    return isfinite(sum) && all_finite(stored->centre, model->width) &&
           all_finite(model->points, (int64_t)model->count * model->width);
}

static Status load_on_this_rank(const char *path, StoredLandmarkModel *stored) {
    SCOPED(h5_reader_close) H5Reader reader = {0};
    SCOPED_JSON *description = NULL;
    LandmarkModel *model = &stored->model;
    TRY(h5_reader_open(path, LANDMARK_MODEL_FORMAT, &reader));
    TRY(h5_get_json(&reader, "description", &description));
    if (!read_description(description, model))
        return REFUSE("%s is damaged: its description is not that of a landmark model", path);
    TRY(encoder_from_json(json_object_get(description, "encoder"), path, &stored->encoder));
    const int64_t count = model->count, width = model->width = stored->encoder.feature_count;
    stored->centre = ARENA_ARRAY(&stored->arena, float, width);
    model->points = ARENA_ARRAY(&stored->arena, float, count *width);
    model->coefficients = ARENA_ARRAY(&stored->arena, double, count);
    TRY(arena_status(&stored->arena));
    TRY(h5_get_array(&reader, "centre", (ArrayShape){VALUE_FLOAT, 1, {width}}, stored->centre));
    TRY(h5_get_array(&reader, "landmarks", (ArrayShape){VALUE_FLOAT, 2, {count, width}},
                     model->points));
    TRY(h5_get_array(&reader, "coefficients", (ArrayShape){VALUE_DOUBLE, 1, {count}},
                     model->coefficients));
    return is_finite(stored) ? STATUS_OK : REFUSE("%s is damaged: a value is not finite", path);
}

Status landmark_model_load(Comm comm, const char *path, StoredLandmarkModel *stored) {
    return comm_agree(comm, load_on_this_rank(path, stored));
}

void stored_landmark_model_release(StoredLandmarkModel *stored) {
    encoder_release(&stored->encoder);
    arena_release(&stored->arena);
}

Status landmark_model_apply(const Job *job, const StoredLandmarkModel *stored, RowMatrix *rows,
                            double *weights) {
    enum { ROWS_PER_REPORT = 1 << 16 };
    const LandmarkModel *model = &stored->model;
    SCOPED_ARENA(scratch);
    Kernel *kernel = kernel_create(&scratch, &model->bandwidths, model->width);
    PackedPoints packed = kernel_packed_alloc(&scratch, model->count, model->width);
    float *tile = ARENA_ARRAY(&scratch, float, (int64_t)LANDMARK_TILE_ROWS * model->count);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    kernel_pack(kernel, (Points){model->points, model->count}, &packed);
    subtract_centre(rows, stored->centre);
    const int64_t count = rows->rows.count;
    for (int64_t first = 0; first < count; first += ROWS_PER_REPORT) {
        const Points some = {rows->values + first * model->width,
                             min_i64(ROWS_PER_REPORT, count - first)};
        landmark_multiply(kernel, &packed, model->width, some, model->coefficients, model->offset,
                          tile, weights + first);
        job_progress(job, (double)(first + some.count) / (double)count);
    }
    for (int64_t i = 0; i < count; i++)
        weights[i] = clip(weights[i], 0, model->bound);
    return STATUS_OK;
}
