// From the types of HDF5 datasets to fields and column names.
#include "table/hdf5/reader.h"

#include "base/text.h"

#include <stdlib.h>

static int64_t elements_in(hid_t type) {
    hsize_t sizes[H5S_MAX_RANK];
    const int rank = H5Tget_class(type) == H5T_ARRAY ? H5Tget_array_dims2(type, sizes) : 0;
    int64_t count = 1;
    for (int i = 0; i < rank; i++)
        count = min_i64(count * (int64_t)(sizes[i] & 0xffffffff), TABLE_MAX_COLUMNS + 1);
    return count;
}

static bool has_records(const Dataset *dataset) {
    return H5Tget_class(dataset->memory_type) == H5T_COMPOUND;
}

static int64_t width_of(const Dataset *dataset) {
    int64_t width = has_records(dataset) ? 0 : 1;
    for (int i = 0; i < dataset->rank; i++)
        if (i != dataset->row_axis)
            width *= min_i64(dataset->sizes[i], TABLE_MAX_COLUMNS + 1);
    for (int m = 0; has_records(dataset) && m < H5Tget_nmembers(dataset->memory_type); m++) {
        SCOPED_H5 member = H5Tget_member_type(dataset->memory_type, m);
        width += elements_in(member);
    }
    return width;
}

static Status refuse_type(const H5Table *h5, const char *name) {
    return REFUSE("%s: '%s' holds neither plain numbers nor text, but something like nested "
                  "records, complex numbers, lists or references; save it as separate columns",
                  h5->table->path, name);
}

Status hdf5_count_columns(H5Table *h5) {
    Table *table = h5->table;
    const Dataset *first = h5->datasets;
    const int64_t rows = first->sizes[first->row_axis];
    int64_t count = 0;
    for (Dataset *d = h5->datasets; d < first + h5->dataset_count; d++) {
        if (d->memory_type < 0 || (has_records(d) && d->rank > 1))
            return refuse_type(h5, d->name);
        if (d->sizes[d->row_axis] != rows)
            return REFUSE("%s: the columns differ in length: '%s' has %s rows and '%s' has %s; "
                          "name one table, as in %s:/name",
                          table->path, first->name, text_count(rows).text, d->name,
                          text_count(d->sizes[d->row_axis]).text, h5->file_path);
        d->first_column = (int)count;
        d->width = (int)min_i64(width_of(d), TABLE_MAX_COLUMNS + 1);
        count = min_i64(count + d->width, TABLE_MAX_COLUMNS + 1);
    }
    if (h5->layout == LAYOUT_ARRAY && first->rank > 2)
        return table_shape_as_array(table, first->rank, first->sizes);
    table->rows = range_of_rank(table->comm, rows);
    return table_make_columns(table, count);
}

// h5py writes a boolean as the enumeration FALSE, TRUE.
static Status describe_enumeration(hid_t type, Arena *arena, Field *field) {
    SCOPED_H5 base = H5Tget_super(type);
    const int count = (int)max_i64(H5Tget_nmembers(type), 0);
    const char **names = ARENA_ARRAY(arena, const char *, count);
    int64_t *codes = ARENA_ARRAY(arena, int64_t, count);
    TRY(arena_status(arena));
    field->element.kind = H5Tget_sign(base) == H5T_SGN_2 ? ELEMENT_SIGNED : ELEMENT_UNSIGNED;
    for (int i = 0; i < count; i++) {
        char *name = H5Tget_member_name(type, i);
        names[i] = arena_printf(arena, "%s", name ? name : "");
        H5free_memory(name);
        H5Tget_member_value(type, i, &codes[i]);
        H5Tconvert(base, H5T_NATIVE_INT64, 1, &codes[i], NULL, H5P_DEFAULT);
    }
    TRY(arena_status(arena));
    field->is_boolean = count == 2 && codes[0] == 0 && codes[1] == 1 &&
                        strcmp(names[0], "FALSE") == 0 && strcmp(names[1], "TRUE") == 0;
    field->labels = field->is_boolean ? (Names){0} : (Names){count, names};
    field->label_codes = codes;
    return STATUS_OK;
}

static Status describe_element(const H5Table *h5, const char *name, hid_t type, Field *field) {
    const size_t size = H5Tget_size(type);
    const H5T_class_t kind = H5Tget_class(type);
    if (size == 0 || size > (kind == H5T_STRING  ? TABLE_LONGEST_LINE
                             : kind == H5T_FLOAT ? sizeof(long double)
                                                 : sizeof(int64_t)))
        return refuse_type(h5, name);
    field->element = (Element){.kind = ELEMENT_UNSIGNED, .bytes = (int)size};
    switch (kind) {
    case H5T_FLOAT:
        field->element.kind = ELEMENT_FLOAT;
        return STATUS_OK;
    case H5T_INTEGER:
        field->element.kind = H5Tget_sign(type) == H5T_SGN_2 ? ELEMENT_SIGNED : ELEMENT_UNSIGNED;
        return STATUS_OK;
    case H5T_BITFIELD: // the booleans of PyTables
        field->is_boolean = size == 1;
        return STATUS_OK;
    case H5T_STRING:
        field->element.kind = H5Tis_variable_str(type) > 0 ? ELEMENT_POINTER : ELEMENT_BYTES;
        return STATUS_OK;
    case H5T_ENUM:
        return describe_enumeration(type, &h5->table->arena, field);
    default:
        return refuse_type(h5, name);
    }
}

// `count` neighbouring columns of one type, of which `field` gives the slab and the first offset.
static Status describe_run(H5Table *h5, const char *name, hid_t type, Field field, int count,
                           Field *fields) {
    TRY(describe_element(h5, name, type, &field));
    Dataset *dataset = &h5->datasets[field.slab];
    SCOPED_H5 stored = H5Dget_type(dataset->id);
    field.was_half = H5Tget_class(stored) == H5T_FLOAT && H5Tget_size(stored) == 2;
    dataset->holds_pointers |= field.element.kind == ELEMENT_POINTER;
    field.is_boolean |=
        strcmp(attribute_text(dataset->id, "MATLAB_class", &h5->table->arena), "logical") == 0;
    for (int i = 0; i < count; i++, field.offset += field.element.bytes)
        fields[i] = field;
    return STATUS_OK;
}

static Status describe_records(H5Table *h5, int slab, Field *fields) {
    const Dataset *dataset = &h5->datasets[slab];
    Arena *arena = &h5->table->arena;
    for (int m = 0, c = dataset->first_column; m < H5Tget_nmembers(dataset->memory_type); m++) {
        SCOPED_H5 member = H5Tget_member_type(dataset->memory_type, m);
        SCOPED_H5 type = H5Tget_class(member) == H5T_ARRAY ? H5Tget_super(member) : H5Tcopy(member);
        char *given = H5Tget_member_name(dataset->memory_type, m);
        const char *name = arena_printf(arena, "%s", given ? given : "");
        H5free_memory(given);
        TRY(arena_status(arena));
        const int count = (int)elements_in(member);
        const Field first = {.slab = slab,
                             .offset = (int64_t)H5Tget_member_offset(dataset->memory_type, m)};
        TRY(describe_run(h5, name, type, first, count, fields + c));
        for (int i = 0; i < count; i++) {
            const char *numbered = count > 1 ? arena_printf(arena, "%s_%d", name, i) : name;
            table_name_column(h5->table, c++, span_of(numbered ? numbered : ""));
        }
    }
    return STATUS_OK;
}

static Status name_matrix(H5Table *h5) {
    Table *table = h5->table;
    Names names = attribute_names(h5->datasets[0].id, "columns", &table->arena);
    if (names.count > 1 && names.count != table->column_count)
        return REFUSE(
            "%s: the attribute 'columns' has %d names for %d columns; correct or delete it",
            table->path, names.count, table->column_count);
    if (names.count == 0 && has_link(h5->group, "columns"))
        names = dataset_names(h5->group, "columns", NULL, &table->arena);
    if (names.count == 0 && (names = anndata_names(h5)).count > 0 &&
        names.count != table->column_count)
        return REFUSE("%s: 'var' has %d names for %d columns; save the file again", table->path,
                      names.count, table->column_count);
    for (int c = 0; names.count == table->column_count && c < names.count; c++)
        table_name_column(table, c, span_of(names.names[c]));
    return STATUS_OK;
}

// Our own files record each column's place, and its name where a dataset's name cannot.
static void name_columns(H5Table *h5, double *positions) {
    Arena *arena = &h5->table->arena;
    for (int c = 0; c < h5->dataset_count; c++) {
        const Dataset *dataset = &h5->datasets[c];
        const Names name = attribute_names(dataset->id, "column", arena);
        table_name_column(h5->table, c, span_of(name.count == 1 ? name.names[0] : dataset->name));
        positions[c] = strtod(attribute_text(dataset->id, "position", arena), NULL);
        h5->table->columns[c].is_category =
            H5Aexists(dataset->id, "category") > 0 && name.count == 1;
    }
}

static int compare_positions(const void *a, const void *b, void *positions) {
    const int first = *(const int *)a, second = *(const int *)b;
    const double x = ((double *)positions)[first], y = ((double *)positions)[second];
    return x < y ? -1 : x > y ? 1 : first - second;
}

static Status put_in_order(Table *table, BinaryTable *binary, double *positions) {
    const int count = table->column_count;
    int *order = ARENA_ARRAY(&table->arena, int, count);
    Column *columns = ARENA_ARRAY(&table->arena, Column, count);
    Field *fields = ARENA_ARRAY(&table->arena, Field, count);
    TRY(arena_status(&table->arena));
    for (int c = 0; c < count; c++)
        order[c] = c;
    qsort_r(order, count, sizeof *order, compare_positions, positions);
    for (int c = 0; c < count; c++)
        columns[c] = table->columns[order[c]], fields[c] = binary->fields[order[c]];
    table->columns = columns;
    binary->fields = fields;
    return STATUS_OK;
}

Status hdf5_describe_columns(H5Table *h5) {
    BinaryTable *binary = &h5->binary;
    for (int s = 0; s < h5->dataset_count; s++) {
        const Dataset *d = &h5->datasets[s];
        const int64_t size = (int64_t)(H5Tget_size(d->memory_type) & 0xffffffff);
        binary->slabs[s] = (Slab){.row_bytes = size * (has_records(d) ? 1 : d->width),
                                  .by_columns = d->row_axis == 1};
        TRY(has_records(d) ? describe_records(h5, s, binary->fields)
                           : describe_run(h5, d->name, d->memory_type, (Field){.slab = s}, d->width,
                                          binary->fields + d->first_column));
    }
    if (h5->layout == LAYOUT_ARRAY)
        return has_records(h5->datasets) ? STATUS_OK : name_matrix(h5);
    double *positions = ARENA_ARRAY(&h5->table->arena, double, h5->table->column_count);
    TRY(arena_status(&h5->table->arena));
    if (h5->layout == LAYOUT_COLUMNS)
        name_columns(h5, positions);
    else if (h5->layout == LAYOUT_BLOCKS)
        TRY(blocks_describe(h5, positions));
    else
        TRY(pandas_describe(h5, positions));
    return put_in_order(h5->table, binary, positions);
}
