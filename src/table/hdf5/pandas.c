// The two layouts of DataFrame.to_hdf. Both keep columns of one type together in blocks: "fixed"
// as a dataset each, and "table" as members of one dataset's records.
#include "table/hdf5/reader.h"

#include "table/cells/levels.h"
#include "text/unicode.h"

#include <stdlib.h>

static Status refuse_frame(const H5Table *h5, const char *what) {
    return REFUSE("%s: the pandas frame %s %s; save it with "
                  "frame.reset_index().to_hdf(path, key='data', format='table'), or with to_csv",
                  h5->table->path, h5->where, what);
}

static const char *text_at(const H5Table *h5, hid_t object, const char *prefix, const char *key) {
    const char *name = arena_printf(&h5->table->arena, "%s%s", prefix, key);
    return name ? attribute_text(object, name, &h5->table->arena) : "";
}

static Status add_block(H5Table *h5, const char *name) {
    SCOPED_H5 block = H5Oopen(h5->group, name, H5P_DEFAULT);
    if (strcmp(text_at(h5, block, "", "CLASS"), "VLARRAY") == 0)
        return refuse_frame(h5,
                            "keeps text or objects as a Python pickle, which only Python reads");
    if (H5Aexists(block, "shape") > 0)
        return REFUSE("%s has no rows; check the step that wrote it", h5->table->path);
    return hdf5_add_dataset(h5, name);
}

Status pandas_find(H5Table *h5, const char *kind) {
    Arena *arena = &h5->table->arena;
    const long blocks = strtol(text_at(h5, h5->group, "", "nblocks"), NULL, 10);
    if (blocks < 0 || blocks > TABLE_MAX_COLUMNS)
        return refuse_frame(h5, "is damaged");
    h5->datasets = ARENA_ARRAY(arena, Dataset, blocks + 1);
    TRY(arena_status(arena));
    h5->layout = strstr(kind, "_table") ? LAYOUT_PANDAS_TABLE : LAYOUT_PANDAS_FIXED;
    if (h5->layout == LAYOUT_PANDAS_TABLE)
        return hdf5_add_dataset(h5, "table");
    if (strcmp(kind, "series") == 0) {
        h5->layout = LAYOUT_ARRAY;
        return add_block(h5, "values");
    }
    if (!has_link(h5->group, "axis0") || !has_link(h5->group, "axis1"))
        return refuse_frame(h5, "has labels of several levels, or is damaged");
    TRY(add_block(h5, "axis1"));
    for (int b = 0; b < blocks; b++) {
        const char *name = arena_printf(arena, "block%d_values", b);
        TRY(arena_status(arena));
        TRY(add_block(h5, name));
    }
    return STATUS_OK;
}

// A pickled string is Latin-1, with \uXXXX and \UXXXXXXXX for the rest.
static const char *unescape(const char *at, const char *end, Arena *arena) {
    char *text = ARENA_ARRAY(arena, char, 3 * (end - at) + 1), *out = text;
    while (text && at < end) {
        uint32_t code = (unsigned char)*at++;
        const int digits = code != '\\' ? 0 : *at == 'u' ? 4 : *at == 'U' ? 8 : 0;
        if (digits > 0 && end - at > digits) {
            char hex[9] = "";
            code = (uint32_t)strtoul(memcpy(hex, at + 1, digits), NULL, 16);
            at += digits + 1;
        }
        out += utf8_encode(code, out);
    }
    return text;
}

// The strings and integers of a pickle of protocol 0, in order. The pickle is never run: its lines
// are single-letter operations, the last of which takes the rest of the line.
static Names pickled_names(const char *pickle, Arena *arena) {
    Names names = {0, ARENA_ARRAY(arena, const char *, (int64_t)strlen(pickle) / 2 + 1)};
    for (const char *end; names.names && (end = strchr(pickle, '\n')); pickle = end + 1) {
        pickle += strspn(pickle, "(lat");
        if (*pickle == 'V' || *pickle == 'I')
            names.names[names.count++] = unescape(pickle + 1, end, arena);
    }
    return arena->missing_bytes > 0 ? (Names){0} : names;
}

static void apply_type(const char *type, Field *field) {
    if (strncmp(type, "datetime64", 10) != 0 && strncmp(type, "timedelta64", 11) != 0)
        return;
    field->is_duration = type[0] == 't';
    if (field->element.kind == ELEMENT_SIGNED && field->element.bytes == 8)
        field->ticks_a_second = strstr(type, "[s")    ? 1
                                : strstr(type, "[ms") ? 1e3
                                : strstr(type, "[us") ? 1e6
                                                      : 1e9;
}

static void name_index(H5Table *h5, const char *name) {
    // None is pickled as "N.".
    table_name_column(h5->table, 0, span_of(strcmp(name, "N.") == 0 ? "" : name));
    h5->table->columns[0].is_index = true;
}

static Status describe_fixed(H5Table *h5, Field *fields) {
    Arena *arena = &h5->table->arena;
    if (h5->datasets[0].width != 1)
        return refuse_frame(h5, "is damaged");
    name_index(h5, text_at(h5, h5->datasets[0].id, "", "name"));
    apply_type(text_at(h5, h5->datasets[0].id, "", "kind"), &fields[0]);
    for (int b = 1; b < h5->dataset_count; b++) {
        const Dataset *block = &h5->datasets[b];
        const char *items = arena_printf(arena, "block%d_items", b - 1);
        const Names names = dataset_names(h5->group, items ? items : "", NULL, arena);
        if (names.count != block->width)
            return refuse_frame(h5, "has column labels that are not all text or all numbers");
        const char *type = text_at(h5, block->id, "", "value_type");
        for (int i = 0; i < names.count; i++) {
            table_name_column(h5->table, block->first_column + i, span_of(names.names[i]));
            apply_type(type, &fields[block->first_column + i]);
        }
    }
    return STATUS_OK;
}

static Status describe_member(H5Table *h5, const char *member, Field *fields, int *column) {
    Arena *arena = &h5->table->arena;
    const hid_t records = h5->datasets[0].id;
    const Names names = pickled_names(text_at(h5, records, member, "_kind"), arena);
    if (names.count == 0 || *column + names.count > h5->table->column_count)
        return refuse_frame(h5, "has column labels that are not plain text or numbers");
    Names labels = {0};
    if (strcmp(text_at(h5, records, member, "_meta"), "category") == 0) {
        const char *path = arena_printf(arena, "meta/%s/meta/table", member);
        labels = dataset_names(h5->group, path ? path : "", "values", arena);
        if (labels.count == 0 || fields[*column].element.kind != ELEMENT_SIGNED)
            return refuse_frame(h5, "has categories that are not text or numbers");
    }
    for (int i = 0; i < names.count; i++, (*column)++) {
        table_name_column(h5->table, *column, span_of(names.names[i]));
        apply_type(text_at(h5, records, member, "_dtype"), &fields[*column]);
        fields[*column].labels = labels;
        fields[*column].label_codes = NULL;
    }
    return STATUS_OK;
}

static Status describe_table(H5Table *h5, Field *fields) {
    const Dataset *records = h5->datasets;
    name_index(h5, "");
    apply_type(text_at(h5, records->id, "index", "_kind"), &fields[0]);
    int column = 1;
    for (int m = 1; m < H5Tget_nmembers(records->memory_type); m++) {
        char *member = H5Tget_member_name(records->memory_type, m);
        const Status status = describe_member(h5, member ? member : "", fields, &column);
        H5free_memory(member);
        TRY(status);
    }
    return column == h5->table->column_count ? STATUS_OK : refuse_frame(h5, "is damaged");
}

Status pandas_describe(H5Table *h5, double *positions) {
    Field *fields = h5->binary.fields;
    Table *table = h5->table;
    const bool is_fixed = h5->layout == LAYOUT_PANDAS_FIXED;
    TRY(is_fixed ? describe_fixed(h5, fields) : describe_table(h5, fields));
    const Names order =
        is_fixed ? dataset_names(h5->group, "axis0", NULL, &table->arena)
                 : pickled_names(text_at(h5, h5->group, "", "non_index_axes"), &table->arena);
    TRY(arena_status(&table->arena));
    SCOPED(levels_release) LevelSet places = {0};
    // In a table, the first item is the number of the axis.
    for (int i = !is_fixed; i < order.count; i++)
        levels_add(&places, span_trim(span_of(order.names[i])), 1);
    for (int c = 1; c < table->column_count; c++)
        positions[c] = 1 + levels_find(&places, span_of(table->columns[c].name));
    return STATUS_OK;
}
