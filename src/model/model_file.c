// The file is described in docs/formats.md.
#include "model/model.h"

#include "boost/ensemble_file.h"
#include "model/bounds.h"
#include "store/json.h"

const FileFormat model_format = {"model", 2};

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

static ArrayShape ranges_shape(const Model *model) {
    return (ArrayShape){.type = VALUE_FLOAT, .rank = 2, .sizes = {2, model->layout.row_cells}};
}

static ArrayShape gaps_shape(const Model *model) {
    return (ArrayShape){
        .type = VALUE_UINT8, .rank = 2, .sizes = {model->layout.row_cells, GAP_PARTS}};
}

static ArrayShape list_shape(int count) {
    return (ArrayShape){.type = VALUE_FLOAT, .rank = 1, .sizes = {count}};
}

// Adds to the description, and returns false when memory runs out.
static bool put_trees(H5Writer *writer, const Model *model, json_t *description) {
    const Forest *forest = &model->forest;
    h5_put_array(writer, "tree_starts", list_shape(forest->outputs), forest->starts);
    json_t *sizes = ensemble_put(writer, &forest->trees);
    return json_object_update_new(
               description, json_pack("{s:o, s:i, s:f}", "trees", sizes, "tree_members",
                                      forest->members, "network_share", model->network_share)) == 0;
}

Status model_save(Comm comm, const char *path, const json_t *provenance, const Model *model) {
    const Shape input = model->spec.input;
    SCOPED_JSON *description = json_pack(
        "{s:o, s:[i, i, i], s:i, s:i, s:I}", "target", target_to_json(&model->target), "input",
        input.height, input.width, input.channels, "layers", model->spec.layer_count, "members",
        model->members, "rows", (json_int_t)model->seen.rows);
    if (model->drifted.count > 0 &&
        json_object_set_new(description, "drifted", drifted_to_json(model->drifted)) != 0)
        json_release(&description);
    SCOPED_JSON *encoding = encoder_to_json(model->layout.encoder);
    SCOPED(h5_writer_discard) H5Writer writer = {0};
    TRY(h5_writer_begin(comm, path, model_format, provenance, &writer));
    const bool is_whole = description && encoding &&
                          (!model_has_trees(model) || put_trees(&writer, model, description));
    TRY(comm_agree(comm, is_whole ? STATUS_OK : FAIL("out of memory for the model file")));
    h5_put_json(&writer, "description", description);
    h5_put_json(&writer, "encoder", encoding);
    h5_put_array(&writer, "bounds", bounds_shape(model), model->layout.bounds);
    if (model->seen.rows > 0) {
        h5_put_array(&writer, "ranges", ranges_shape(model), model->layout.ranges);
        h5_put_array(&writer, "gaps", gaps_shape(model), model->layout.gaps);
        h5_put_array(&writer, "missing", list_shape(model->layout.row_cells), model->seen.missing);
    }
    if (model->members > 0) {
        h5_put_array(&writer, "layers", layers_shape(model), model->spec.layers);
        h5_put_array(&writer, "parameters", parameters_shape(model), model->parameters);
    }
    return h5_writer_commit(&writer, NULL);
}

static Status refuse_damaged(const H5Reader *reader, const char *fault) {
    return REFUSE("%s is damaged: %s; train the model again", reader->path, fault);
}

static Status read_description(const H5Reader *reader, json_t *description, Arena *arena,
                               Model *model) {
    NetworkSpec *spec = &model->spec;
    json_t *target;
    json_int_t rows = 0;
    if (json_unpack(description, "{s:o, s:[i, i, i!], s:i, s:i, s?I, s?i, s?F}", "target", &target,
                    "input", &spec->input.height, &spec->input.width, &spec->input.channels,
                    "layers", &spec->layer_count, "members", &model->members, "rows", &rows,
                    "tree_members", &model->forest.members, "network_share",
                    &model->network_share) != 0 ||
        spec->layer_count < (model->members > 0) || spec->layer_count > MAX_LAYERS ||
        model->members < !model_has_trees(model) || model->members > MAX_MEMBERS || rows < 0 ||
        !(model->network_share >= 0 && model->network_share <= 1) ||
        !target_from_json(target, arena, &model->target) ||
        !drifted_from_json(json_object_get(description, "drifted"), &model->layout, arena,
                           &model->drifted))
        return refuse_damaged(reader, "its description is not valid");
    model->seen.rows = rows;
    return arena_status(arena);
}

static Status read_trees(const H5Reader *reader, const json_t *sizes, Arena *arena, Model *model) {
    Forest *forest = &model->forest;
    forest->outputs = target_output_width(&model->target);
    forest->starts = ARENA_ARRAY(arena, float, forest->outputs);
    TRY(arena_status(arena));
    TRY(h5_get_array(reader, "tree_starts", list_shape(forest->outputs), forest->starts));
    if (!all_finite(forest->starts, forest->outputs))
        return refuse_damaged(reader, "a parameter is not a finite number");
    return ensemble_get(reader, sizes, model->layout.row_cells, arena, &forest->trees);
}

// Version 1 and models of images have none of this.
static Status read_seen(const H5Reader *reader, Arena *arena, Model *model) {
    const int columns = model->layout.row_cells;
    if (model->seen.rows == 0) {
        bounds_give_ranges(&model->layout);
        return STATUS_OK;
    }
    model->seen.missing = ARENA_ARRAY(arena, float, columns);
    TRY(arena_status(arena));
    TRY(h5_get_array(reader, "ranges", ranges_shape(model), model->layout.ranges));
    TRY(h5_get_array(reader, "gaps", gaps_shape(model), model->layout.gaps));
    return h5_get_array(reader, "missing", list_shape(columns), model->seen.missing);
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
    Model *model = &stored->model;
    SCOPED_JSON *description = NULL;
    TRY(h5_get_json(reader, "description", &description));
    TRY(read_description(reader, description, &stored->arena, model));
    TRY(read_bounds(reader, model));
    TRY(read_seen(reader, &stored->arena, model));
    if (model_has_trees(model))
        TRY(read_trees(reader, json_object_get(description, "trees"), &stored->arena, model));
    return model->members > 0 ? read_network(reader, &stored->arena, model) : STATUS_OK;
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
