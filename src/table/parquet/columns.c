#include "table/parquet/columns.h"

#include "store/json.h"
#include "table/copy.h"
#include "table/writer_formats.h"
#include "text/number_text.h"

#include <stdlib.h>

static const char *format_of(const OutputColumn *column) {
    static const char *const usual[] = {
        [CELL_DOUBLE] = "g", [CELL_FLOAT] = "f", [CELL_INTEGER] = "l", [CELL_TEXT] = "u"};
    const Column *source = column->source;
    if (source && source->stored.format)
        return source->stored.format;
    if (source && column->type == CELL_TEXT)
        return source->copy_format ? source->copy_format : "u";
    if (source && source->type == COLUMN_BOOLEAN)
        return "b";
    return source && source->is_whole && !source->is_empty ? "l" : usual[column->type];
}

static const char *const *pairs_of(const char *metadata, Arena *arena) {
    SCOPED_JSON *entries = json_loads(metadata, 0, NULL);
    const char **pairs = ARENA_ARRAY(arena, const char *, 2 * json_object_size(entries) + 1);
    const char *key;
    json_t *value;
    int count = 0;
    json_object_foreach(pairs ? entries : NULL, key, value) {
        pairs[count++] = arena_printf(arena, "%s", key);
        pairs[count++] = arena_printf(arena, "%s", json_string_value(value));
    }
    return pairs;
}

ParquetColumn parquet_describe(const OutputColumn *column, int place, Arena *arena,
                               CellConversion *conversion) {
    const Column *source = column->source;
    const StoredType stored = source ? source->stored : (StoredType){0};
    ParquetColumn described = {.name = column->name, .format = format_of(column)};
    *conversion = (CellConversion){arrow_plain_type(described.format), stored.format != NULL, 1, 1};
    if (strcmp(described.format, "tdm") == 0) {
        described.format = "tdD", conversion->divisor = 86400000;
    } else if (strncmp(described.format, "tss", 3) == 0 || strcmp(described.format, "tts") == 0) {
        described.format = arena_printf(arena, "%.2sm%s", described.format, described.format + 3);
        conversion->multiplier = 1000;
    }
    // A column needs a name here, and this is the one that pandas gives an unnamed index.
    if (!column->name[0] || (column->is_index && source && source->is_unnamed))
        described.name = arena_printf(arena, "__index_level_%d__", place);
    if (source && source->is_category)
        described.codes = arena_printf(arena, "%c", stored.codes ? stored.codes : 'i');
    if (stored.metadata)
        described.metadata = pairs_of(stored.metadata, arena);
    return described;
}

// Without being told, pandas reads integers with nulls as floats, which rounds long keys.
static const char *nullable_dtype(const TablePlan *plan, const OutputColumn *column) {
    static const char formats[] = "cCsSiIlL";
    static const char *const dtypes[] = {"Int8",  "UInt8",  "Int16", "UInt16",
                                         "Int32", "UInt32", "Int64", "UInt64"};
    const Column *source = column->source;
    if (source->stored.dtype || column->type != CELL_TEXT || source->is_category ||
        source->stored.metadata)
        return source->stored.dtype;
    const char *format = strchr(formats, format_of(column)[0]);
    const bool may_have_nulls =
        (plan->rows_of && plan->rows_of->left_out.count > 0) ||
        (!source->stored.format &&
         (source->words.has_blanks || source->words.seen || source->has_marks));
    return format && may_have_nulls ? dtypes[format - formats] : NULL;
}

// pandas takes the types from the Arrow schema, all but its own.
static json_t *describe_for_pandas(const Column *source, const char *name, const char *dtype) {
    SCOPED_JSON *entries = json_loads(source->stored.metadata, 0, NULL);
    SCOPED_JSON *details = json_loads(
        json_string_value(json_object_get(entries, "ARROW:extension:metadata")), 0, NULL);
    const char *frequency = json_string_value(json_object_get(details, "freq"));
    return json_pack("{s:s?, s:s, s:s, s:o, s:n}", "name",
                     strncmp(name, "__index_level_", strlen("__index_level_")) == 0 ? NULL : name,
                     "field_name", name, "pandas_type", "object", "numpy_type",
                     frequency ? json_sprintf("period[%s]", frequency)
                               : json_string(dtype ? dtype : "object"),
                     "metadata");
}

const char *parquet_pandas_metadata(const TablePlan *plan, const ParquetColumn *columns,
                                    Arena *arena) {
    SCOPED_JSON *names = json_array();
    SCOPED_JSON *notes = json_array();
    for (int c = 0; c < plan->column_count; c++) {
        const OutputColumn *column = &plan->columns[c];
        if (column->is_index)
            json_array_append_new(names, json_string(columns[c].name));
        const char *dtype = column->source ? nullable_dtype(plan, column) : NULL;
        if (column->source && (column->is_index || dtype))
            json_array_append_new(notes,
                                  describe_for_pandas(column->source, columns[c].name, dtype));
    }
    if (json_array_size(notes) == 0)
        return NULL;
    SCOPED_JSON *pandas =
        json_pack("{s:O, s:[], s:O, s:{s:s, s:s}}", "index_columns", names, "column_indexes",
                  "columns", notes, "creator", "library", "mmd_dist", "version", MMD_DIST_VERSION);
    char *text = json_dumps(pandas, JSON_COMPACT);
    const char *kept = text ? arena_printf(arena, "%s", text) : NULL;
    free(text);
    return kept;
}

static ParquetBytes from_hexadecimal(const char *text, Arena *arena) {
    const int length = (int)strlen(text) / 2 - 1;
    char *bytes = ARENA_ARRAY(arena, char, length + 1);
    for (int i = 0; i < 2 * length && bytes; i++) {
        const char digit = text[2 + i];
        bytes[i / 2] = (char)((unsigned char)bytes[i / 2] << 4 |
                              (is_digit(digit) ? digit - '0' : digit - 'a' + 10));
    }
    return (ParquetBytes){bytes, length};
}

static int64_t integer_of(const OutputColumn *column, const CellConversion *conversion,
                          const char *text) {
    const ArrowType *type = &conversion->type;
    if (type->kind == ARROW_BOOLEAN)
        return span_is_any_case(span_trim(span_of(text)), "true");
    if (type->kind >= ARROW_DATE && !conversion->is_stored)
        return copy_ticks(column->source, text, type->kind == ARROW_DATE ? -1 : type->places);
    // The unsigned reading gives the bits of a negative number too.
    return (int64_t)(strtoull(text, NULL, 10) * conversion->multiplier) / conversion->divisor;
}

static ParquetCells convert_texts(const OutputColumn *column, const CellConversion *conversion,
                                  Cells cells, int count, CellRoom *room, Arena *arena) {
    const ArrowKind kind = conversion->type.kind;
    const bool has_bytes = kind >= ARROW_TEXT || kind == ARROW_DECIMAL;
    for (int row = 0; row < count; row++) {
        const char *text = *(const char *const *)cell_at(column, cells, row);
        room->is_present[row] = text != NULL;
        if (!text)
            continue;
        if (kind == ARROW_TEXT)
            room->bytes[row] = (ParquetBytes){text, (int)strlen(text)};
        else if (has_bytes)
            room->bytes[row] = from_hexadecimal(text, arena);
        else if (kind == ARROW_FLOAT)
            room->is_present[row] = number_parse(span_trim(span_of(text)), &room->numbers[row]);
        else
            room->integers[row] = integer_of(column, conversion, text);
    }
    return (ParquetCells){count, room->is_present, kind == ARROW_FLOAT ? room->numbers : NULL,
                          kind != ARROW_FLOAT && !has_bytes ? room->integers : NULL,
                          has_bytes ? room->bytes : NULL};
}

ParquetCells parquet_convert(const OutputColumn *column, const CellConversion *conversion,
                             Cells cells, int count, CellRoom *room, Arena *arena) {
    if (column->type == CELL_TEXT)
        return convert_texts(column, conversion, cells, count, room, arena);
    const int64_t stride = max_i64(cells.stride, 1);
    if (column->type == CELL_INTEGER) {
        for (int row = 0; row < count; row++) {
            room->integers[row] = ((const int64_t *)cells.values)[row * stride];
            room->is_present[row] = room->integers[row] != INT64_MIN;
        }
        return (ParquetCells){count, room->is_present, .integers = room->integers};
    }
    for (int row = 0; row < count; row++) {
        room->numbers[row] = column->type == CELL_FLOAT
                                 ? ((const float *)cells.values)[row * stride]
                                 : ((const double *)cells.values)[row * stride];
        room->is_present[row] = !isnan(room->numbers[row]);
    }
    if (conversion->type.kind == ARROW_FLOAT)
        return (ParquetCells){count, room->is_present, .numbers = room->numbers};
    for (int row = 0; row < count; row++)
        room->integers[row] = room->is_present[row] ? (int64_t)room->numbers[row] : 0;
    return (ParquetCells){count, room->is_present, .integers = room->integers};
}
