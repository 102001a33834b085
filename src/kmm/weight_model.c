#include "kmm/methods.h"

#include "store/json.h"

Status weight_model_write(Comm comm, const char *path, const json_t *provenance,
                          const WeightModel *model, const Encoder *encoder, const float *centre,
                          H5Writer *writer) {
    TRY(h5_writer_begin(comm, path, model->type->format, provenance, writer));
    SCOPED_JSON *description = model->type->put(writer, model->parameters);
    json_t *common =
        json_pack("{s:f, s:o}", "bound", model->bound, "encoder", encoder_to_json(encoder));
    const bool is_whole = json_object_update_new(description, common) == 0;
    TRY(comm_agree(comm, is_whole ? STATUS_OK : FAIL("out of memory while saving the model")));
    h5_put_json(writer, "description", description);
    h5_put_array(writer, "centre",
                 (ArrayShape){.type = VALUE_FLOAT, .rank = 1, .sizes = {encoder->feature_count}},
                 centre);
    return STATUS_OK;
}

// The row of the method whose kind of model the file holds, or the row that ends the table.
static int find_method(const char *path) {
    int row = 0;
    for (; weighting_methods[row]; row++) {
        const WeightModelType *type = weighting_methods[row]->model;
        SCOPED(h5_reader_close) H5Reader reader = {0};
        if (type &&
            (h5_reader_open(path, type->format, &reader) == STATUS_OK || reader.version > 0))
            break;
    }
    return row;
}

const WeightModelType *weight_model_type_of(Comm comm, const char *path) {
    const WeightingMethod *method =
        weighting_methods[comm_sum_i64(comm, comm.rank == 0 ? find_method(path) : 0)];
    return method ? method->model : NULL;
}

static Status read_model(const H5Reader *reader, StoredWeightModel *stored) {
    const char *path = reader->path;
    SCOPED_JSON *description = NULL;
    WeightModel *model = &stored->model;
    TRY(h5_get_json(reader, "description", &description));
    model->bound = json_number_at(description, "bound");
    if (!(model->bound > 0))
        return REFUSE("%s is damaged: its description is not that of a %s", path,
                      model->type->format.name);
    TRY(encoder_from_json(json_object_get(description, "encoder"), path, &stored->encoder));
    const int width = stored->encoder.feature_count;
    stored->centre = ARENA_ARRAY(&stored->arena, float, width);
    TRY(arena_status(&stored->arena));
    TRY(h5_get_array(reader, "centre",
                     (ArrayShape){.type = VALUE_FLOAT, .rank = 1, .sizes = {width}},
                     stored->centre));
    if (!all_finite(stored->centre, width))
        return REFUSE("%s is damaged: a value is not finite", path);
    return model->type->get(reader, description, &stored->encoder, &stored->arena,
                            &model->parameters);
}

Status weight_model_load(Comm comm, const char *path, StoredWeightModel *stored) {
    const WeightModelType *type = stored->model.type = weight_model_type_of(comm, path);
    if (!type)
        return REFUSE("%s is not a model from kmm --save-model", path);
    SCOPED(h5_reader_close) H5Reader reader = {0};
    TRY(h5_reader_share(comm, path, type->format, &reader));
    return comm_agree(comm, read_model(&reader, stored));
}

void stored_weight_model_release(StoredWeightModel *stored) {
    encoder_release(&stored->encoder);
    arena_release(&stored->arena);
}

Status weight_model_apply(const Job *job, const StoredWeightModel *stored, const Frame *frame,
                          double *weights) {
    SCOPED_ARENA(scratch);
    const RowMatrix rows = frame_features(frame, (FeatureView){.centre = stored->centre}, &scratch);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    TRY(stored->model.type->weigh(job, stored->model.parameters, &rows, &frame->cells, weights));
    for (int64_t i = 0; i < rows.rows.count; i++)
        weights[i] = clip(weights[i], 0, stored->model.bound);
    return STATUS_OK;
}
