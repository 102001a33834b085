// From an Arrow schema to named and typed columns.
#include "table/arrow/cells.h"

#include "text/number_text.h"

#include <stdlib.h>

// A format that ends in a colon is followed by a width or a time zone. Zones change nothing: a
// timestamp counts from 1970 in UTC.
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

static ArrowType plain_type(const char *format) {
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
                           .places = formats[i].places};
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

ArrowType arrow_type_of(const struct ArrowSchema *field) {
    ArrowType run_ends = {0}, codes = {0};
    if (strcmp(field->format, "+r") == 0 && field->n_children == 2) {
        run_ends = plain_type(field->children[0]->format);
        field = field->children[1];
    }
    if (field->dictionary) {
        codes = plain_type(field->format);
        field = field->dictionary;
    }
    ArrowType type = field->dictionary ? nested : plain_type(field->format);
    apply_extension(arrow_metadata(field, "ARROW:extension:name"), &type);
    type.run_end_bytes = run_ends.bytes;
    type.code_bytes = codes.bytes;
    type.has_signed_codes = codes.kind == ARROW_SIGNED;
    return type;
}

void arrow_describe_column(const ArrowType *type, Column *column) {
    const ArrowKind kind = type->kind;
    const bool is_integer = kind == ARROW_SIGNED || kind == ARROW_UNSIGNED;
    column->type = kind >= ARROW_TEXT || kind == ARROW_NESTED  ? COLUMN_TEXT
                   : kind >= ARROW_DATE && kind <= ARROW_CLOCK ? COLUMN_TIME
                   : kind == ARROW_BOOLEAN                     ? COLUMN_BOOLEAN
                                                               : COLUMN_NUMBER;
    column->pending = kind >= ARROW_TEXT                                         ? PENDING_TYPE
                      : (is_integer || kind == ARROW_DECIMAL) && type->bytes > 4 ? PENDING_DIGITS
                                                                                 : PENDING_NOTHING;
    column->is_empty = kind == ARROW_NULL;
    column->is_nested = kind == ARROW_NESTED;
    column->is_half = kind == ARROW_FLOAT && type->bytes == 2;
    column->fits_float = type->bytes <= (kind == ARROW_FLOAT ? 4 : is_integer ? 2 : 0);
    column->longest = kind == ARROW_DECIMAL   ? ARROW_TEXT_SIZE
                      : kind == ARROW_BOOLEAN ? (int)strlen("false")
                                              : NUMBER_TEXT_SIZE;
}

// A length and then that many bytes.
static Span take_counted(const char **at) {
    int32_t length;
    memcpy(&length, *at, sizeof length);
    *at += sizeof length + length;
    return (Span){*at - length, length};
}

Span arrow_metadata(const struct ArrowSchema *schema, const char *key) {
    const char *at = schema->metadata;
    int32_t pairs = 0;
    if (at) {
        memcpy(&pairs, at, sizeof pairs);
        at += sizeof pairs;
    }
    for (int i = 0; i < pairs; i++) {
        const Span name = take_counted(&at), value = take_counted(&at);
        if (span_is(name, key))
            return value;
    }
    return span_of("");
}

static bool is_unnamed_index(const char *name) {
    Span span = span_of(name);
    return span_take(&span, "__index_level_") && span_take_last(&span, "__");
}

static bool is_index(const json_t *pandas, const char *name) {
    const json_t *listed = json_object_get(pandas, "index_columns");
    for (size_t i = 0; i < json_array_size(listed); i++) {
        const char *index = json_string_value(json_array_get(listed, i));
        if (index && strcmp(index, name) == 0)
            return true;
    }
    return is_unnamed_index(name);
}

// pandas stores its index last, but shows it first and writes it first to a CSV file.
Status arrow_make_columns(Table *table, struct ArrowSchema *const *schemas, int64_t count,
                          Span pandas_metadata, int **fields) {
    TRY(table_make_columns(table, count));
    *fields = ARENA_ARRAY(&table->arena, int, count);
    TRY(arena_status(&table->arena));
    json_t *pandas = json_loadb(pandas_metadata.text, pandas_metadata.length, 0, NULL);
    int column = 0;
    for (int wants_index = 1; wants_index >= 0; wants_index--) {
        for (int field = 0; field < count; field++) {
            const char *name = schemas[field]->name ? schemas[field]->name : "";
            if (is_index(pandas, name) != wants_index)
                continue;
            if (is_unnamed_index(name))
                name = column == 0 ? "" : "index";
            if (name[0] || count > 1)
                table_name_column(table, column, span_of(name));
            table->columns[column].is_index = wants_index;
            (*fields)[column++] = field;
        }
    }
    json_decref(pandas);
    return table_settle_names(table);
}
