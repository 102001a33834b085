// docs/formats.md describes the file.
#include "kmm/learned/model.h"

#include "boost/ensemble_file.h"
#include "kmm/learned/dual.h"
#include "store/json.h"

#include <float.h>
#include <string.h>

static const char VARIABLE_NAMES[] = "feature|category|direction|distance";
static const char SHAPE_NAMES[] = "linear|score|sigmoid|above|not above|is|is not|curve|levels";
static const char TERM_NAMES[] = "product|plain|bumps|gaussian";

static json_t *floats_to_json(const float *values, int count) {
    json_t *list = json_array();
    for (int k = 0; k < count; k++)
        json_array_append_new(list, json_number(values[k]));
    return list;
}

static json_t *variable_to_json(const Variable *variable) {
    const int knots = variable->kind == VARIABLE_CATEGORY ? 0 : variable->size;
    return json_pack("{s:s, s:i, s:i, s:f, s:f, s:o, s:o}", "kind",
                     text_choice(VARIABLE_NAMES, variable->kind).text, "index", variable->index,
                     "size", variable->size, "mean", variable->mean, "scale", variable->scale,
                     "knots", floats_to_json(variable->knots, knots), "scores",
                     floats_to_json(variable->scores, knots));
}

static json_t *term_to_json(const Term *term) {
    json_t *factors = json_array();
    for (const Factor *f = term->factors; f < term->factors + term->factor_count; f++)
        json_array_append_new(factors, json_pack("{s:i, s:s, s:f}", "variable", f->variable,
                                                 "shape", text_choice(SHAPE_NAMES, f->shape).text,
                                                 "parameter", f->parameter));
    return json_pack("{s:s, s:f, s:o}", "kind", text_choice(TERM_NAMES, term->kind).text,
                     "variance", term->variance, "factors", factors);
}

enum { ARRAYS = 3 };
typedef struct {
    const char *name;
    ArrayShape shape;
    float *values;
} StoredArray;

static void list_arrays(const LearnedModel *model, StoredArray arrays[ARRAYS]) {
    const LearnedKernel *kernel = &model->kernel;
    arrays[0] = (StoredArray){
        "vectors",
        {.type = VALUE_FLOAT, .rank = 2, .sizes = {VECTOR_COUNT, padded(kernel->width)}},
        kernel->vectors};
    arrays[1] = (StoredArray){
        "landmarks",
        {.type = VALUE_FLOAT, .rank = 2, .sizes = {kernel->spec->landmark_count, kernel->width}},
        kernel->landmarks};
    arrays[2] = (StoredArray){"coefficients",
                              {.type = VALUE_FLOAT, .rank = 1, .sizes = {model->count}},
                              model->coefficients};
}

static json_t *put(H5Writer *writer, const void *parameters) {
    const LearnedModel *model = parameters;
    const LearnedKernel *kernel = &model->kernel;
    const KernelSpec *spec = kernel->spec;
    StoredArray arrays[ARRAYS];
    list_arrays(model, arrays);
    for (int a = 0; a < ARRAYS; a++)
        h5_put_array(writer, arrays[a].name, arrays[a].shape, arrays[a].values);
    json_t *variables = json_array(), *terms = json_array();
    for (int j = 0; j < spec->variable_count; j++)
        json_array_append_new(variables, variable_to_json(&spec->variables[j]));
    for (int g = 0; g < spec->term_count; g++)
        json_array_append_new(terms, term_to_json(&spec->terms[g]));
    return json_pack("{s:o, s:i, s:i, s:i, s:f, s:o, s:o, s:o, s:f}", "sigma",
                     json_numbers(kernel->bandwidths.sigma, kernel->bandwidths.count), "landmarks",
                     spec->landmark_count, "mixes", spec->mix_count, "categories",
                     kernel->code_width, "plain_limit", spec->plain_limit, "variables", variables,
                     "terms", terms, "ensemble", ensemble_put(writer, &model->ensemble),
                     "ensemble_factor", model->ensemble_factor);
}

// What is absent or out of range becomes -1 or NaN, which learned_kernel_is_valid refuses.
static int integer_at(const json_t *object, const char *key) {
    const double value = json_number_at(object, key);
    return value >= 0 && value <= INT32_MAX ? (int)value : -1;
}

static float float_of(const json_t *number) {
    return json_is_number(number) && fabs(json_number_value(number)) <= FLT_MAX
               ? (float)json_number_value(number)
               : NAN;
}

static int choice_at(const json_t *object, const char *key, const char *names, int count) {
    int index = 0;
    while (index < count && strcmp(text_choice(names, index).text, json_text_at(object, key)) != 0)
        index++;
    return index;
}

static Variable variable_from_json(const json_t *json) {
    Variable variable = {.kind = choice_at(json, "kind", VARIABLE_NAMES, VARIABLE_KINDS),
                         .index = integer_at(json, "index"),
                         .size = integer_at(json, "size"),
                         .mean = float_of(json_object_get(json, "mean")),
                         .scale = float_of(json_object_get(json, "scale"))};
    for (int k = 0; k < variable.size && k < MAX_KNOTS && variable.kind != VARIABLE_CATEGORY; k++) {
        variable.knots[k] = float_of(json_array_get(json_object_get(json, "knots"), k));
        variable.scores[k] = float_of(json_array_get(json_object_get(json, "scores"), k));
    }
    return variable;
}

static Term term_from_json(const json_t *json) {
    const json_t *factors = json_object_get(json, "factors");
    Term term = {.kind = choice_at(json, "kind", TERM_NAMES, TERM_KINDS),
                 .factor_count = (int)json_array_size(factors),
                 .variance = float_of(json_object_get(json, "variance"))};
    for (int f = 0; f < term.factor_count && f < MAX_FACTORS; f++) {
        const json_t *factor = json_array_get(factors, f);
        term.factors[f] = (Factor){integer_at(factor, "variable"),
                                   choice_at(factor, "shape", SHAPE_NAMES, SHAPE_COUNT),
                                   float_of(json_object_get(factor, "parameter"))};
    }
    return term;
}

static void outline_from_json(const json_t *description, KernelSpec *spec) {
    const json_t *variables = json_object_get(description, "variables"),
                 *terms = json_object_get(description, "terms");
    spec->variable_count = (int)json_array_size(variables);
    spec->term_count = (int)json_array_size(terms);
    spec->mix_count = integer_at(description, "mixes");
    spec->landmark_count = integer_at(description, "landmarks");
    spec->plain_limit = float_of(json_object_get(description, "plain_limit"));
    for (int j = 0; j < spec->variable_count && j < MAX_VARIABLES; j++)
        spec->variables[j] = variable_from_json(json_array_get(variables, j));
    for (int g = 0; g < spec->term_count && g < MAX_TERMS; g++)
        spec->terms[g] = term_from_json(json_array_get(terms, g));
}

static Status get(const H5Reader *reader, const json_t *description, const Encoder *encoder,
                  Arena *arena, const void **parameters) {
    Bandwidths bandwidths = {.coded_count = encoder->coded_count};
    const bool has_bandwidths =
        bandwidths_from_json(json_object_get(description, "sigma"), &bandwidths);
    LearnedModel *model = ARENA_ARRAY(arena, LearnedModel, 1);
    const LearnedKernel kernel = learned_kernel_alloc(
        arena, encoder->feature_count, integer_at(description, "categories"), &bandwidths);
    TRY(arena_status(arena));
    outline_from_json(description, kernel.spec);
    if (!has_bandwidths || !learned_kernel_is_valid(&kernel))
        return REFUSE("%s is damaged: its description is not that of a learned model",
                      reader->path);
    *model = (LearnedModel){.kernel = kernel, .count = 1};
    *parameters = model;
    for (int g = 0; g < kernel.spec->term_count; g++)
        model->count += term_width(&kernel, &kernel.spec->terms[g]);
    model->coefficients = ARENA_ARRAY(arena, float, model->count);
    TRY(arena_status(arena));
    StoredArray arrays[ARRAYS];
    list_arrays(model, arrays);
    for (int a = 0; a < ARRAYS; a++)
        TRY(h5_get_array(reader, arrays[a].name, arrays[a].shape, arrays[a].values));
    if (reader->version > 1) {
        TRY(ensemble_get(reader, json_object_get(description, "ensemble"), encoder->source_count,
                         arena, &model->ensemble));
        model->ensemble_factor = float_of(json_object_get(description, "ensemble_factor"));
    }
    const bool is_finite = isfinite(model->ensemble_factor) && learned_kernel_is_valid(&kernel) &&
                           all_finite(model->coefficients, model->count);
    return is_finite ? STATUS_OK : REFUSE("%s is damaged: a value is not finite", reader->path);
}

void refined_scores(const Design *design, const float *raw, const Ensemble *ensemble, float factor,
                    TwoViews table, RowRange rows, uint8_t *bins, float *scores) {
    LearnedRows features = learned_rows_of(table.features);
    features.count = rows.first + rows.count;
    for (int done = 0, count; done < rows.count; done += count) {
        count = tile_load(design->tile, features, rows.first + done);
        design_scores(design, raw, count, scores + done);
    }
    if (!ensemble_is_empty(ensemble))
        ensemble_add_to_rows(ensemble, matrix_rows(table.cells, rows.first, rows.count),
                             table.cells->width, (int)rows.count, factor, bins, scores);
}

static Status weigh(const Job *job, const void *parameters, const RowMatrix *matrix,
                    const RowMatrix *cells, double *weights) {
    const LearnedModel *model = parameters;
    const KernelSpec *spec = model->kernel.spec;
    if (matrix->code_width != model->kernel.code_width)
        return REFUSE("the model is damaged: its kernel and its columns disagree");
    SCOPED_ARENA(scratch);
    Design design;
    uint8_t *bins = arena_alloc(&scratch, model->ensemble.columns.count, BINNED_TILE);
    TRY(comm_agree(job->comm,
                   design_create(&scratch, &model->kernel, tile_create(&scratch, &model->kernel),
                                 spec->terms, spec->term_count, &design)));
    for (int64_t first = 0, count; first < matrix->rows.count; first += count) {
        count = min_i64(BINNED_TILE, matrix->rows.count - first);
        float scores[BINNED_TILE];
        refined_scores(&design, model->coefficients, &model->ensemble, model->ensemble_factor,
                       (TwoViews){matrix, cells}, (RowRange){.first = first, .count = count}, bins,
                       scores);
        ratios_of_scores(scores, (int)count, MAX_RATIO, weights + first);
        if (first % (1 << 18) == 0)
            job_progress(job, (double)first / (double)matrix->rows.count);
    }
    return STATUS_OK;
}

const WeightModelType learned_model_type = {
    .format = {"learned model", 2}, .put = put, .get = get, .weigh = weigh};
