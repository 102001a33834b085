// The landmark method's kind of saved model.
#include "kmm/landmark/passes.h"

#include "store/json.h"

static ArrayShape shape_of_points(const LandmarkModel *model) {
    return (ArrayShape){.type = VALUE_FLOAT, .rank = 2, .sizes = {model->count, model->width}};
}

static ArrayShape shape_of_coefficients(const LandmarkModel *model) {
    return (ArrayShape){.type = VALUE_DOUBLE, .rank = 1, .sizes = {model->count}};
}

static json_t *put(H5Writer *writer, const void *parameters) {
    const LandmarkModel *model = parameters;
    h5_put_array(writer, "landmarks", shape_of_points(model), model->points);
    h5_put_array(writer, "coefficients", shape_of_coefficients(model), model->coefficients);
    return json_pack("{s:i, s:o, s:f}", "landmarks", model->count, "sigma",
                     json_numbers(model->bandwidths.sigma, model->bandwidths.count), "offset",
                     model->offset);
}

static bool read_description(const json_t *description, LandmarkModel *model) {
    const double count = json_number_at(description, "landmarks");
    model->offset = json_number_at(description, "offset");
    const bool is_valid =
        count >= 1 && count <= MAX_LANDMARKS && isfinite(model->offset) &&
        bandwidths_from_json(json_object_get(description, "sigma"), &model->bandwidths);
    model->count = is_valid ? (int)count : 0;
    return is_valid;
}

static Status get(const H5Reader *reader, const json_t *description, const Encoder *encoder,
                  Arena *arena, const void **parameters) {
    LandmarkModel *model = ARENA_ARRAY(arena, LandmarkModel, 1);
    TRY(arena_status(arena));
    *parameters = model;
    if (!read_description(description, model))
        return REFUSE("%s is damaged: its description is not that of a landmark model",
                      reader->path);
    const int width = model->width = encoder->feature_count;
    model->bandwidths.coded_count = encoder->coded_count;
    model->points = ARENA_ARRAY(arena, float, model->count *(int64_t)width);
    model->coefficients = ARENA_ARRAY(arena, double, model->count);
    TRY(arena_status(arena));
    TRY(h5_get_array(reader, "landmarks", shape_of_points(model), model->points));
    TRY(h5_get_array(reader, "coefficients", shape_of_coefficients(model), model->coefficients));
    double sum = 0;
    for (int l = 0; l < model->count; l++)
        sum += model->coefficients[l];
    const bool is_finite =
        isfinite(sum) && all_finite(model->points, (int64_t)model->count * width);
    return is_finite ? STATUS_OK : REFUSE("%s is damaged: a value is not finite", reader->path);
}

static Status weigh(const Job *job, const void *parameters, const RowMatrix *rows,
                    const RowMatrix *cells, double *weights) {
    (void)cells;
    const LandmarkModel *model = parameters;
    SCOPED_ARENA(scratch);
    Kernel *kernel = kernel_create(&scratch, &model->bandwidths, model->width);
    PackedPoints packed = kernel_packed_alloc(&scratch, model->count, model->width);
    float *tile =
        ARENA_ARRAY(&scratch, float, landmark_tile_stride(model->count) * LANDMARK_TILE_ROWS);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    kernel_pack(kernel, (Points){model->points, model->count}, &packed);
    const int64_t count = rows->rows.count;
    for (int64_t first = 0; first < count; first += MATRIX_MAX_ROWS) {
        const int64_t end = min_i64(first + MATRIX_MAX_ROWS, count);
        landmark_multiply(kernel, &packed, rows, first, end, model->coefficients, model->offset,
                          tile, weights);
        job_progress(job, (double)end / (double)count);
    }
    return STATUS_OK;
}

const WeightModelType landmark_model_type = {
    .format = {"landmark model", 1}, .put = put, .get = get, .weigh = weigh};
