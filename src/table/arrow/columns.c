// From an Arrow schema to named and typed columns.
#include "table/arrow/cells.h"

#include "store/json.h"
#include "table/reading.h"
#include "text/number_text.h"

#include <stdlib.h>

static void describe_values(const ArrowType *type, Column *column) {
    const ArrowKind kind = type->kind;
    const bool is_integer = kind == ARROW_SIGNED || kind == ARROW_UNSIGNED;
    // Categories of numbers are typed by their text, which a model may know as numbers.
    const bool is_text = kind >= ARROW_TEXT ||
                         (column->is_category && kind >= ARROW_SIGNED && kind <= ARROW_DECIMAL);
    column->type = is_text || kind == ARROW_NESTED             ? COLUMN_TEXT
                   : kind >= ARROW_DATE && kind <= ARROW_CLOCK ? COLUMN_TIME
                   : kind == ARROW_BOOLEAN                     ? COLUMN_BOOLEAN
                                                               : COLUMN_NUMBER;
    column->pending = is_text                                                    ? PENDING_TYPE
                      : (is_integer || kind == ARROW_DECIMAL) && type->bytes > 4 ? PENDING_DIGITS
                                                                                 : PENDING_NOTHING;
    column->is_empty = kind == ARROW_NULL;
    column->is_nested = kind == ARROW_NESTED;
    column->is_half = kind == ARROW_FLOAT && type->bytes == 2;
    column->fits_float = type->bytes <= (kind == ARROW_FLOAT ? 4 : is_integer ? 2 : 0);
    column->words.has_nulls = true;
    column->longest = kind == ARROW_DECIMAL   ? ARROW_TEXT_SIZE
                      : kind == ARROW_BOOLEAN ? (int)strlen("false")
                      : column->type == COLUMN_TIME
                          ? (int)strlen("2024-01-01 00:00:00.000000000+00:00")
                          : NUMBER_TEXT_SIZE;
}

// How the cells lie in memory is no part of the type. NULL for one that Parquet lacks.
static const char *format_to_keep(const ArrowType *type, const char *format) {
    switch (type->kind) {
    case ARROW_NULL:
    case ARROW_NESTED:
        return NULL;
    case ARROW_BOOLEAN:
        return "b";
    case ARROW_TEXT:
        return "u";
    case ARROW_BINARY:
        return type->storage == STORED_FIXED && type->bytes > 0 ? format : "z";
    case ARROW_INTERVAL:
        return format[0] == 'w' ? format : NULL;
    case ARROW_DECIMAL:
        return type->places >= 0 && type->places <= strtol(format + 2, NULL, 10) ? format : NULL;
    default:
        return format;
    }
}

static void copy_entry(const struct ArrowSchema *schema, const char *prefix, json_t **entries) {
    Span key = {0};
    const Span value = arrow_metadata_entry(schema, prefix, &key);
    if (!key.text)
        return;
    *entries = *entries ? *entries : json_object();
    json_object_setn_new(*entries, key.text, key.length, json_stringn(value.text, value.length));
}

// polars tells its Enum from its Categorical by a key of its own.
static StoredType stored_type(const struct ArrowSchema *field, const ArrowType *type,
                              Arena *arena) {
    const struct ArrowSchema *values = arrow_values_of(field);
    StoredType stored = {.format = format_to_keep(type, values->format)};
    SCOPED_JSON *entries = NULL;
    if (field->dictionary)
        copy_entry(field, "_PL_", &entries);
    stored.codes = entries ? field->format[0] : '\0';
    if (stored.format && type->kind != ARROW_BOOLEAN) {
        copy_entry(values, "ARROW:extension:name", &entries);
        copy_entry(values, "ARROW:extension:metadata", &entries);
    }
    char *text = entries ? json_dumps(entries, JSON_COMPACT) : NULL;
    stored.metadata = text ? arena_printf(arena, "%s", text) : NULL;
    free(text);
    return stored;
}

static const char *text_of(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

// Without being told, pandas reads integers with nulls as floats, which rounds long keys.
static bool is_nullable_dtype(const char *dtype) {
    Span name = span_of(dtype);
    return span_take(&name, "Int") || span_take(&name, "UInt") || span_take(&name, "Float") ||
           span_is(name, "boolean") || span_is(name, "string");
}

// `noted` is what pandas recorded of the field, which is all that fastparquet records.
static void describe(Table *table, const struct ArrowSchema *field, const json_t *noted,
                     Column *column, ArrowType *type) {
    const KnownColumn *known = reading_find(table->rules->options.known, span_of(column->name));
    const bool was_number = known && known->type == COLUMN_NUMBER;
    // Release 0.1 read a period as the number that stores it, which no text file holds.
    *type = arrow_type_of(field, !was_number || table->rules->options.known->delimiter);
    const Span said = arrow_metadata(field, ARROW_CATEGORY_KEY);
    column->is_category = span_is(said, "yes") || (type->code_bytes > 0 && !span_is(said, "no")) ||
                          strcmp(text_of(noted, "pandas_type"), "categorical") == 0;
    column->stored = stored_type(field, type, &table->arena);
    const char *dtype = text_of(noted, "numpy_type");
    if (column->stored.format && is_nullable_dtype(dtype))
        column->stored.dtype = arena_printf(&table->arena, "%s", dtype);
    if (type->kind == ARROW_CLOCK && type->places == 6 && (!known || was_number) &&
        strstr(dtype, "timedelta"))
        type->kind = ARROW_DURATION, column->stored.format = "tDu";
    describe_values(type, column);
    column->style.is_fiscal =
        type->kind == ARROW_PERIOD && type->period == 'Q' && type->anchor != 11;
    if (known)
        column_check_periods(table, column, known->style);
}

static json_t *notes_by_field(const json_t *pandas) {
    const json_t *listed = json_object_get(pandas, "columns");
    json_t *notes = json_object();
    for (size_t i = 0; i < json_array_size(listed); i++)
        json_object_set(notes, text_of(json_array_get(listed, i), "field_name"),
                        json_array_get(listed, i));
    return notes;
}

static const char *name_of(const struct ArrowSchema *field) {
    return field->name ? field->name : "";
}

static bool is_unnamed_index(const char *name) {
    Span span = span_of(name);
    return span_take(&span, "__index_level_") && span_take_last(&span, "__");
}

static bool is_index(const json_t *indexes, const char *name) {
    for (size_t i = 0; i < json_array_size(indexes); i++) {
        const char *index = json_string_value(json_array_get(indexes, i));
        if (index && strcmp(index, name) == 0)
            return true;
    }
    return is_unnamed_index(name);
}

static bool is_asked_for(const Table *table) {
    const ReadOptions *options = &table->rules->options;
    const char *id = options->id ? options->id : options->known ? options->known->id : NULL;
    return id && (strcasecmp(id, "index") == 0 || strcmp(id, "Unnamed: 0") == 0);
}

// The name of a range that becomes a column, or NULL. Every frame has a range unless it has another
// index, so one that only numbers the rows is left out until --id asks for it. A range of the wrong
// length is left over from before the table was cut.
static const char *find_range(const Table *table, const json_t *indexes, int64_t rows,
                              ArrowColumns *columns) {
    json_t *range = json_array_size(indexes) == 1 ? json_array_get(indexes, 0) : NULL;
    json_int_t start, stop, step;
    if (json_unpack(range, "{s:I, s:I, s:I}", "start", &start, "stop", &stop, "step", &step) != 0 ||
        step == 0)
        return NULL;
    const __int128_t length = ((__int128_t)stop - start + step + (step > 0 ? -1 : 1)) / step;
    const char *name = text_of(range, "name");
    const bool only_counts = (start == 0 && step == 1) || table->rules->options.part;
    if ((length < 0 ? 0 : length) != rows || (!name[0] && only_counts && !is_asked_for(table)))
        return NULL;
    columns->range_start = start, columns->range_step = step;
    return name;
}

// pandas stores its index last, but shows it first and writes it first to a CSV file.
static Status name_columns(Table *table, struct ArrowSchema *const *schemas, int64_t count,
                           const json_t *indexes, ArrowColumns *columns) {
    int column = columns->has_range;
    bool has_names = count > 1 && columns->has_range;
    for (int field = 0; field < count; field++)
        has_names |= name_of(schemas[field])[0] != '\0';
    for (int wants_index = 1; wants_index >= 0; wants_index--) {
        for (int field = 0; field < count; field++) {
            const char *name = name_of(schemas[field]);
            if (is_index(indexes, name) != wants_index)
                continue;
            table->columns[column].is_index = wants_index;
            table->columns[column].is_unnamed = is_unnamed_index(name);
            if (is_unnamed_index(name))
                name = column == 0 ? "" : arena_printf(&table->arena, "level_%d", column);
            if (name && has_names)
                table_name_column(table, column, span_of(name));
            columns->fields[column++] = field;
        }
    }
    return table_settle_names(table);
}

Status arrow_make_columns(Table *table, struct ArrowSchema *const *schemas, int64_t count,
                          Span pandas_metadata, int64_t rows, ArrowColumns *columns) {
    static const struct ArrowSchema integers = {.format = "l"};
    SCOPED_JSON *pandas = json_loadb(pandas_metadata.text, pandas_metadata.length, 0, NULL);
    SCOPED_JSON *notes = notes_by_field(pandas);
    const json_t *indexes = json_object_get(pandas, "index_columns");
    const char *range = find_range(table, indexes, rows, columns);
    columns->has_range = range && count > 0;
    for (int field = 0; field < count && range; field++)
        columns->has_range &= strcmp(name_of(schemas[field]), range[0] ? range : "index") != 0;
    TRY(table_make_columns(table, count + columns->has_range));
    columns->fields = ARENA_ARRAY(&table->arena, int, table->column_count);
    columns->types = ARENA_ARRAY(&table->arena, ArrowType, table->column_count);
    TRY(arena_status(&table->arena));
    if (range && columns->has_range) {
        table_name_column(table, 0, span_of(range));
        table->columns[0].is_index = true;
        columns->fields[0] = (int)count;
    }
    TRY(name_columns(table, schemas, count, indexes, columns));
    for (int c = 0; c < table->column_count; c++) {
        const struct ArrowSchema *field =
            columns->fields[c] < count ? schemas[columns->fields[c]] : &integers;
        describe(table, field, json_object_get(notes, name_of(field)), &table->columns[c],
                 &columns->types[c]);
    }
    return arena_status(&table->arena);
}
