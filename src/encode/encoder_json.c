// An encoder's stored form.
#include "encode/encoder_layout.h"

#include "encode/long_integers.h"
#include "store/json.h"
#include "table/cells/levels.h"
#include "text/number_text.h"
#include "text/time_text.h"

#include <float.h>
#include <math.h>
#include <string.h>

// Version 2 added "coded", "fenced", "origin", "fill_values", "steps" and "usual".
enum { ENCODER_VERSION = 2 };

static const char *const purpose_names[] = {"kernel", "model", "pixels"};
static const char *const scaling_names[] = {"standard", "minmax", "none"};
static const char *const type_names[] = {"number", "boolean", "time", "category"};

// Takes over both references, and gives NULL if either is NULL or memory runs out.
static json_t *append(json_t *list, json_t *item) {
    if (json_array_append_new(list, item) != 0)
        json_release(&list);
    return list;
}

static json_t *names_to_json(Names names) {
    json_t *list = json_array();
    for (int i = 0; i < names.count; i++)
        list = append(list, json_string(names.names[i]));
    return list;
}

static json_t *source_to_json(const Encoder *encoder, const SourceColumn *source) {
    if (source->type == COLUMN_TEXT)
        return json_pack("{s:s, s:s, s:b, s:b, s:o, s:o}", "name", source->name, "type",
                         type_names[source->type], "indicator", source->indicator >= 0, "coded",
                         source->is_coded, "levels", names_to_json(source->levels), "rare_levels",
                         names_to_json(source->rare));
    const NumberScale *number = &source->number;
    json_t *json = json_pack("{s:s, s:s, s:b, s:f, s:f, s:o}", "name", source->name, "type",
                             type_names[source->type], "indicator", source->indicator >= 0,
                             "offset", source->literal.centre, "scale", source->literal.scale,
                             "fill", json_number(source->literal_fill));
    if (has_fences(number) &&
        json_object_set_new(json, "fenced",
                            json_pack("{s:f, s:f, s:f, s:f, s:f, s:f}", "offset", number->centre,
                                      "scale", number->scale, "fill", source->fill, "low",
                                      number->low, "high", number->high, "knee", number->knee)) !=
            0)
        json_release(&json);
    if (source->origin != 0 && json_object_set_new(json, "origin", json_real(source->origin)) != 0)
        json_release(&json);
    const Cleaning cleaning = source->cleaning;
    json_t *cleaned = json_pack(
        "{s:o*, s:o*, s:o}", "fill_values",
        cleaning.fill_count > 0 ? json_numbers(cleaning.fills, cleaning.fill_count) : NULL, "steps",
        cleaning.steps > 0 ? json_number(cleaning.steps) : NULL, "usual",
        json_numbers(source->usual, 2));
    if (json_object_update_new(json, cleaned) != 0)
        json_release(&json);
    // A network keeps bounds of its own.
    if (encoder->purpose == ENCODE_FOR_KERNEL &&
        json_object_update_new(json, json_pack("{s:o, s:o}", "min", json_number(source->min), "max",
                                               json_number(source->max))) != 0)
        json_release(&json);
    return json;
}

json_t *encoder_to_json(const Encoder *encoder) {
    json_t *columns = json_array();
    for (int s = 0; s < encoder->source_count; s++)
        columns = append(columns, source_to_json(encoder, &encoder->sources[s]));
    return json_pack("{s:i, s:s, s:s, s:o, s:o}", "version", ENCODER_VERSION, "purpose",
                     purpose_names[encoder->purpose], "scale", scaling_names[encoder->scaling],
                     "columns", columns, "reading", reading_to_json(&encoder->reading));
}

static int position_of(const json_t *object, const char *key, const char *const *words, int count) {
    const char *word = json_string_value(json_object_get(object, key));
    for (int i = 0; word && i < count; i++)
        if (strcmp(word, words[i]) == 0)
            return i;
    return -1;
}

// Copies a string that `seen` does not yet hold.
static const char *new_name(const json_t *value, LevelSet *seen, Arena *arena) {
    const char *text = json_string_value(value);
    const int position = seen->count;
    if (!text || levels_add(seen, span_of(text), 1) != position)
        return NULL;
    return arena_printf(arena, "%s", text);
}

static bool names_from_json(const json_t *list, LevelSet *seen, Arena *arena, Names *names) {
    if (!json_is_array(list) || json_array_size(list) > TABLE_MAX_LEVELS)
        return false;
    names->count = (int)json_array_size(list);
    names->names = ARENA_ARRAY(arena, const char *, names->count);
    for (int i = 0; i < names->count && names->names; i++) {
        names->names[i] = new_name(json_array_get(list, i), seen, arena);
        if (!names->names[i])
            return false;
    }
    return names->names != NULL;
}

static bool scale_from_json(const json_t *json, EncoderPurpose purpose, NumberScale *scale,
                            float *fill) {
    *scale = number_scale_plain(json_number_at(json, "offset"), json_number_at(json, "scale"));
    const double stored = json_number_at(json, "fill");
    *fill = purpose == ENCODE_PIXELS ? 0 : fabs(stored) <= FLT_MAX ? (float)stored : NAN;
    return isfinite(scale->centre) && scale->scale >= DBL_MIN && !isnan(*fill);
}

static bool number_from_json(const json_t *json, EncoderPurpose purpose, SourceColumn *source) {
    const json_t *fenced = json_object_get(json, "fenced");
    NumberScale *number = &source->number;
    if (!scale_from_json(json, purpose, &source->literal, &source->literal_fill) ||
        !scale_from_json(fenced ? fenced : json, purpose, number, &source->fill))
        return false;
    if (fenced) {
        number->low = json_number_at(fenced, "low");
        number->high = json_number_at(fenced, "high");
        number->knee = json_number_at(fenced, "knee");
    }
    source->origin = json_number_value(json_object_get(json, "origin"));
    return (source->origin == 0 || is_origin(source->origin)) && number->low < number->high &&
           number->knee > 0;
}

static bool cleaning_from_json(const json_t *json, Arena *arena, SourceColumn *source) {
    const json_t *list = json_object_get(json, "fill_values"),
                 *steps = json_object_get(json, "steps");
    const int count = (int)min_i64((int64_t)json_array_size(list), MAX_FILL_VALUES + 1);
    double *fills = count > 0 ? ARENA_ARRAY(arena, double, count) : NULL;
    source->cleaning = (Cleaning){count, fills, json_number_value(steps)};
    for (int f = 0; f < count; f++) {
        if (!fills || !json_is_number(json_array_get(list, f)))
            return false;
        fills[f] = json_number_value(json_array_get(list, f));
    }
    for (int end = 0; end < 2; end++) {
        const json_t *limit = json_array_get(json_object_get(json, "usual"), end);
        source->usual[end] =
            json_is_number(limit) ? json_number_value(limit) : (end ? INFINITY : -INFINITY);
    }
    return count <= MAX_FILL_VALUES && (!steps || source->cleaning.steps >= DBL_MIN);
}

static bool source_from_json(const json_t *json, LevelSet *names, Encoder *encoder,
                             SourceColumn *source) {
    const int type = position_of(json, "type", type_names, LENGTH_OF(type_names));
    const json_t *indicator = json_object_get(json, "indicator");
    source->name = new_name(json_object_get(json, "name"), names, &encoder->arena);
    source->type = type < 0 ? COLUMN_NUMBER : (ColumnType)type;
    source->min = json_number_at(json, "min");
    source->max = json_number_at(json, "max");
    source->indicator = json_is_true(indicator) ? 0 : -1;
    if (!source->name || type < 0 || !json_is_boolean(indicator) ||
        (encoder->purpose == ENCODE_FOR_MODEL && source->indicator < 0) ||
        (encoder->purpose == ENCODE_PIXELS && (source->indicator == 0 || type == COLUMN_TEXT)))
        return false;
    if (type != COLUMN_TEXT)
        return number_from_json(json, encoder->purpose, source) &&
               cleaning_from_json(json, &encoder->arena, source);
    source->is_coded = json_is_true(json_object_get(json, "coded"));
    if (source->is_coded && encoder->purpose != ENCODE_FOR_KERNEL)
        return false;
    SCOPED(levels_release) LevelSet seen = {0};
    return names_from_json(json_object_get(json, "levels"), &seen, &encoder->arena,
                           &source->levels) &&
           names_from_json(json_object_get(json, "rare_levels"), &seen, &encoder->arena,
                           &source->rare);
}

// The first models do not record how their table was read, but a level that is neither a
// plain number nor a time shows that its column was text.
static Status infer_reading(Encoder *encoder) {
    Reading *reading = &encoder->reading;
    reading->has_names = true;
    reading->columns = ARENA_ARRAY(&encoder->arena, KnownColumn, encoder->source_count);
    TRY(arena_status(&encoder->arena));
    for (int s = 0; s < encoder->source_count; s++) {
        const SourceColumn *source = &encoder->sources[s];
        bool has_word = false;
        double value;
        for (int i = 0; i < source->levels.count && !has_word; i++) {
            const Span level = span_of(source->levels.names[i]);
            has_word = !number_parse(level, &value) && !time_parse(level, false, &value);
        }
        if (has_word)
            reading->columns[reading->count++] =
                (KnownColumn){.name = source->name, .type = COLUMN_TEXT};
    }
    reading_sort(reading);
    return STATUS_OK;
}

Status encoder_from_json(const json_t *json, const char *path, Encoder *encoder) {
    const double version = json_number_at(json, "version");
    if (version > ENCODER_VERSION)
        return REFUSE("%s has an encoder of version %g, and this mmd_dist reads up to version %d; "
                      "upgrade mmd_dist",
                      path, version, ENCODER_VERSION);
    const int purpose = position_of(json, "purpose", purpose_names, LENGTH_OF(purpose_names));
    const int scaling = position_of(json, "scale", scaling_names, LENGTH_OF(scaling_names));
    const json_t *columns = json_object_get(json, "columns");
    const size_t count = json_array_size(columns);
    if (!(version >= 1) || purpose < 0 || scaling < 0 || count == 0 || count > TABLE_MAX_COLUMNS)
        return REFUSE("%s is damaged: its encoder is incomplete", path);
    *encoder = (Encoder){.purpose = (EncoderPurpose)purpose,
                         .scaling = (Scaling)scaling,
                         .source_count = (int)count};
    encoder->sources = ARENA_ARRAY(&encoder->arena, SourceColumn, encoder->source_count);
    TRY(arena_status(&encoder->arena));
    SCOPED(levels_release) LevelSet names = {0};
    for (int s = 0; s < encoder->source_count; s++) {
        if (source_from_json(json_array_get(columns, s), &names, encoder, &encoder->sources[s]))
            continue;
        TRY(arena_status(&encoder->arena));
        return REFUSE("%s is damaged: column %d of its encoder is not valid", path, s + 1);
    }
    TRY(encoder_lay_out(encoder));
    const json_t *reading = json_object_get(json, "reading");
    if (!reading)
        return infer_reading(encoder);
    const bool is_valid = reading_from_json(reading, &encoder->arena, &encoder->reading);
    TRY(arena_status(&encoder->arena));
    return is_valid
               ? STATUS_OK
               : REFUSE("%s is damaged: its record of how the training table was read is not valid",
                        path);
}
