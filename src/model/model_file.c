// /description  JSON: the target, the network's input shape, the counts of layers and members, and
//               any drifted columns
// /encoder      JSON
// /bounds       float32 [2][inputs]
// /layers       int32 [layers][LAYER_SPEC_FIELDS]
// /parameters   float32 [members][parameters]
#include "model/model.h"

#include "store/h5_writer.h"
#include "store/json.h"

const FileFormat model_format = {"model", 1};

static ArrayShape layers_shape(const Model *model) {
    return (ArrayShape){
        .type = VALUE_INT32, .rank = 2, .sizes = {model->spec.layer_count, LAYER_SPEC_FIELDS}};
}

static ArrayShape bounds_shape(const Model *model) {
    return (ArrayShape){.type = VALUE_FLOAT, .rank = 2, .sizes = {2, model->layout.width}};
}

static ArrayShape parameters_shape(const Model *model) {
    return (ArrayShape){.type = VALUE_FLOAT,
                        .rank = 2,
                        .sizes = {model->members, network_spec_parameters(&model->spec)}};
}

Status model_save(Comm comm, const char *path, const json_t *provenance, const Model *model) {
    const Shape input = model->spec.input;
    SCOPED_JSON *description =
        json_pack("{s:o, s:[i, i, i], s:i, s:i}", "target", target_to_json(&model->target), "input",
                  input.height, input.width, input.channels, "layers", model->spec.layer_count,
                  "members", model->members);
    if (model->drifted.count > 0 &&
        json_object_set_new(description, "drifted", drifted_to_json(model->drifted)) != 0)
        json_release(&description);
    SCOPED_JSON *encoding = encoder_to_json(model->layout.encoder);
    TRY(comm_agree(comm,
                   description && encoding ? STATUS_OK : FAIL("out of memory for the model file")));
    SCOPED(h5_writer_discard) H5Writer writer = {0};
    TRY(h5_writer_begin(comm, path, model_format, provenance, &writer));
    h5_put_json(&writer, "description", description);
    h5_put_json(&writer, "encoder", encoding);
    h5_put_array(&writer, "bounds", bounds_shape(model), model->layout.bounds);
    h5_put_array(&writer, "layers", layers_shape(model), model->spec.layers);
    h5_put_array(&writer, "parameters", parameters_shape(model), model->parameters);
    return h5_writer_commit(&writer, NULL);
}

static Status refuse_damaged(const H5Reader *reader, const char *fault) {
    return REFUSE("%s is damaged: %s; train the model again", reader->path, fault);
}

static Status read_description(const H5Reader *reader, Arena *arena, Model *model) {
    SCOPED_JSON *description = NULL;
    TRY(h5_get_json(reader, "description", &description));
    NetworkSpec *spec = &model->spec;
    json_t *target;
    if (json_unpack(description, "{s:o, s:[i, i, i!], s:i, s:i}", "target", &target, "input",
                    &spec->input.height, &spec->input.width, &spec->input.channels, "layers",
                    &spec->layer_count, "members", &model->members) != 0 ||
        spec->layer_count < 1 || spec->layer_count > MAX_LAYERS || model->members < 1 ||
        model->members > MAX_MEMBERS || !target_from_json(target, arena, &model->target) ||
        !drifted_from_json(json_object_get(description, "drifted"), &model->layout, arena,
                           &model->drifted))
        return refuse_damaged(reader, "its description is not valid");
    return arena_status(arena);
}

static Status read_network(const H5Reader *reader, Arena *arena, Model *model) {
    NetworkSpec *spec = &model->spec;
    TRY(h5_get_array(reader, "layers", layers_shape(model), spec->layers));
    if (network_spec_check(spec) != STATUS_OK)
        return refuse_damaged(reader, error_message());
    if (network_spec_width(spec, -1) != model->layout.width ||
        network_spec_width(spec, spec->layer_count - 1) != target_output_width(&model->target))
        return refuse_damaged(reader, "its network does not fit its columns and target");
    // Reading no rows checks the stored sizes before they are trusted with an allocation.
    float none;
    TRY(h5_get_rows(reader, "parameters", parameters_shape(model), 0, 0, &none));
    const int64_t count = model->members * network_spec_parameters(spec);
    model->parameters = ARENA_ARRAY(arena, float, count);
    TRY(arena_status(arena));
    TRY(h5_get_array(reader, "parameters", parameters_shape(model), model->parameters));
    if (!all_finite(model->parameters, count))
        return refuse_damaged(reader, "a parameter is not a finite number");
    return STATUS_OK;
}

static Status read_bounds(const H5Reader *reader, Model *model) {
    const int width = model->layout.width;
    TRY(h5_get_array(reader, "bounds", bounds_shape(model), model->layout.bounds));
    for (int k = 0; k < width; k++)
        if (!(model->layout.bounds[k] <= model->layout.bounds[width + k]))
            return refuse_damaged(reader, "an input's bounds are not in order");
    return STATUS_OK;
}

static Status read_model(const H5Reader *reader, StoredModel *stored) {
    SCOPED_JSON *encoding = NULL;
    TRY(h5_get_json(reader, "encoder", &encoding));
    TRY(encoder_from_json(encoding, reader->path, &stored->encoder));
    stored->model.layout = layout_create(&stored->arena, &stored->encoder, (Shape){0});
    TRY(arena_status(&stored->arena));
    TRY(read_description(reader, &stored->arena, &stored->model));
    TRY(read_bounds(reader, &stored->model));
    return read_network(reader, &stored->arena, &stored->model);
}

Status model_load(Comm comm, const char *path, StoredModel *stored) {
    SCOPED(h5_reader_close) H5Reader reader = {0};
    TRY(h5_reader_share(comm, path, model_format, &reader));
    return comm_agree(comm, read_model(&reader, stored));
}

void stored_model_release(StoredModel *stored) {
    encoder_release(&stored->encoder);
    arena_release(&stored->arena);
}
