// From a field of an Arrow schema to the type of its cells.
#include "table/arrow/cells.h"

#include "store/json.h"

#include <stdlib.h>

// A format that ends in a colon is followed by a width or a time zone. In any zone, a timestamp
// counts from 1970 in UTC.
static const struct {
    const char *format;
    ArrowKind kind;
    Storage storage;
    int bytes, places;
} formats[] = {
    {"n", ARROW_NULL, STORED_NOWHERE, 0, 0},       {"b", ARROW_BOOLEAN, STORED_BITS, 1, 0},
    {"c", ARROW_SIGNED, STORED_FIXED, 1, 0},       {"C", ARROW_UNSIGNED, STORED_FIXED, 1, 0},
    {"s", ARROW_SIGNED, STORED_FIXED, 2, 0},       {"S", ARROW_UNSIGNED, STORED_FIXED, 2, 0},
    {"i", ARROW_SIGNED, STORED_FIXED, 4, 0},       {"I", ARROW_UNSIGNED, STORED_FIXED, 4, 0},
    {"l", ARROW_SIGNED, STORED_FIXED, 8, 0},       {"L", ARROW_UNSIGNED, STORED_FIXED, 8, 0},
    {"e", ARROW_FLOAT, STORED_FIXED, 2, 0},        {"f", ARROW_FLOAT, STORED_FIXED, 4, 0},
    {"g", ARROW_FLOAT, STORED_FIXED, 8, 0},        {"d:", ARROW_DECIMAL, STORED_FIXED, 16, 0},
    {"u", ARROW_TEXT, STORED_OFFSETS, 4, 0},       {"z", ARROW_BINARY, STORED_OFFSETS, 4, 0},
    {"U", ARROW_TEXT, STORED_OFFSETS, 8, 0},       {"Z", ARROW_BINARY, STORED_OFFSETS, 8, 0},
    {"vu", ARROW_TEXT, STORED_VIEWS, 16, 0},       {"vz", ARROW_BINARY, STORED_VIEWS, 16, 0},
    {"w:", ARROW_BINARY, STORED_FIXED, 0, 0},      {"tdD", ARROW_DATE, STORED_FIXED, 4, 0},
    {"tdm", ARROW_TIMESTAMP, STORED_FIXED, 8, 3},  {"tss:", ARROW_TIMESTAMP, STORED_FIXED, 8, 0},
    {"tsm:", ARROW_TIMESTAMP, STORED_FIXED, 8, 3}, {"tsu:", ARROW_TIMESTAMP, STORED_FIXED, 8, 6},
    {"tsn:", ARROW_TIMESTAMP, STORED_FIXED, 8, 9}, {"tts", ARROW_CLOCK, STORED_FIXED, 4, 0},
    {"ttm", ARROW_CLOCK, STORED_FIXED, 4, 3},      {"ttu", ARROW_CLOCK, STORED_FIXED, 8, 6},
    {"ttn", ARROW_CLOCK, STORED_FIXED, 8, 9},      {"tDs", ARROW_DURATION, STORED_FIXED, 8, 0},
    {"tDm", ARROW_DURATION, STORED_FIXED, 8, 3},   {"tDu", ARROW_DURATION, STORED_FIXED, 8, 6},
    {"tDn", ARROW_DURATION, STORED_FIXED, 8, 9},   {"tiM", ARROW_INTERVAL, STORED_FIXED, 4, 0},
    {"tiD", ARROW_INTERVAL, STORED_FIXED, 8, 0},   {"tin", ARROW_INTERVAL, STORED_FIXED, 16, 0},
};

static const ArrowType nested = {.kind = ARROW_NESTED};

// "d:precision,scale" or "d:precision,scale,bits".
static ArrowType decimal_type(const char *format) {
    const char *comma = strchr(format, ',');
    char *end = NULL;
    const long scale = comma ? strtol(comma + 1, &end, 10) : 0;
    const long bits = end && *end == ',' ? strtol(end + 1, NULL, 10) : 128;
    if (!comma || labs(scale) > 300 || (bits != 32 && bits != 64 && bits != 128 && bits != 256))
        return nested;
    return (ArrowType){.kind = ARROW_DECIMAL,
                       .storage = STORED_FIXED,
                       .bytes = (int)bits / 8,
                       .places = (int)scale};
}

ArrowType arrow_plain_type(const char *format) {
    for (int i = 0; i < LENGTH_OF(formats); i++) {
        Span rest = span_of(format);
        if (!span_take(&rest, formats[i].format) ||
            (rest.length > 0 && !strchr(formats[i].format, ':')))
            continue;
        if (formats[i].kind == ARROW_DECIMAL)
            return decimal_type(format);
        const long bytes = format[0] == 'w' ? strtol(rest.text, NULL, 10) : formats[i].bytes;
        if (bytes < 0 || bytes > TABLE_LONGEST_LINE)
            return nested;
        return (ArrowType){.kind = formats[i].kind,
                           .storage = formats[i].storage,
                           .bytes = (int)bytes,
                           .places = formats[i].places,
                           .has_zone = formats[i].kind == ARROW_TIMESTAMP && rest.length > 0};
    }
    return nested;
}

// Other extension types are read as the type that stores them.
static void apply_extension(Span name, ArrowType *type) {
    if (type->storage != STORED_FIXED)
        return;
    if (span_is(name, "arrow.uuid") && type->bytes == 16)
        type->kind = ARROW_UUID;
    else if (span_is(name, "arrow.bool8") && type->bytes == 1)
        type->kind = ARROW_BOOLEAN;
    else if (span_is(name, "parquet.interval") && type->bytes == 12)
        type->kind = ARROW_INTERVAL;
}

static void apply_period(const struct ArrowSchema *field, ArrowType *type) {
    if (type->kind != ARROW_SIGNED || type->bytes != 8 ||
        !span_is(arrow_metadata(field, "ARROW:extension:name"), "pandas.period"))
        return;
    const Span text = arrow_metadata(field, "ARROW:extension:metadata");
    SCOPED_JSON *details = json_loadb(text.text, text.length, 0, NULL);
    const char *frequency = json_string_value(json_object_get(details, "freq"));
    arrow_apply_frequency(frequency ? frequency : "", type);
}

static bool has_runs(const struct ArrowSchema *field) {
    return strcmp(field->format, "+r") == 0 && field->n_children == 2;
}

const struct ArrowSchema *arrow_values_of(const struct ArrowSchema *field) {
    field = has_runs(field) ? field->children[1] : field;
    return field->dictionary ? field->dictionary : field;
}

ArrowType arrow_type_of(const struct ArrowSchema *field, bool reads_periods) {
    const struct ArrowSchema *values = arrow_values_of(field);
    ArrowType type = values->dictionary ? nested : arrow_plain_type(values->format);
    apply_extension(arrow_metadata(values, "ARROW:extension:name"), &type);
    if (reads_periods)
        apply_period(values, &type);
    if (has_runs(field)) {
        type.run_end_bytes = arrow_plain_type(field->children[0]->format).bytes;
        field = field->children[1];
    }
    const ArrowType codes = field->dictionary ? arrow_plain_type(field->format) : (ArrowType){0};
    type.code_bytes = codes.bytes;
    type.has_signed_codes = codes.kind == ARROW_SIGNED;
    return type;
}

// A length and then that many bytes.
static Span take_counted(const char **at) {
    int32_t length;
    memcpy(&length, *at, sizeof length);
    *at += sizeof length + length;
    return (Span){*at - length, length};
}

static int32_t take_pair_count(const char **at) {
    int32_t pairs = 0;
    if (*at) {
        memcpy(&pairs, *at, sizeof pairs);
        *at += sizeof pairs;
    }
    return pairs;
}

int64_t arrow_metadata_size(const struct ArrowSchema *schema) {
    const char *at = schema->metadata;
    for (int texts = 2 * take_pair_count(&at); texts > 0; texts--)
        take_counted(&at);
    return at - schema->metadata;
}

Span arrow_metadata_entry(const struct ArrowSchema *schema, const char *prefix, Span *key) {
    const char *at = schema->metadata;
    const int32_t pairs = take_pair_count(&at);
    for (int i = 0; i < pairs; i++) {
        const Span name = take_counted(&at), value = take_counted(&at);
        Span rest = name;
        if (span_take(&rest, prefix) && (key || rest.length == 0)) {
            if (key)
                *key = name;
            return value;
        }
    }
    return span_of("");
}

Span arrow_metadata(const struct ArrowSchema *schema, const char *key) {
    return arrow_metadata_entry(schema, key, NULL);
}
