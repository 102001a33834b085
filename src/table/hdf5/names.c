#include "table/hdf5/reader.h"

#include "text/number_text.h"

enum { MAX_NAME_BYTES = 1 << 28 };

// Reads an attribute or a dataset, or one member of a dataset's records.
static bool read_all(hid_t object, const char *member, hid_t type, void *values) {
    if (H5Iget_type(object) == H5I_ATTR)
        return H5Aread(object, type, values) >= 0;
    SCOPED_H5 record = H5Tcreate(H5T_COMPOUND, H5Tget_size(type));
    if (member)
        H5Tinsert(record, member, 0, type);
    return H5Dread(object, member ? record : type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0;
}

static const char *copy_name(hid_t type, const char *element, Arena *arena) {
    if (H5Tget_class(type) != H5T_STRING) {
        char text[NUMBER_TEXT_SIZE];
        number_format(*(const double *)element, text);
        return arena_printf(arena, "%s", text);
    }
    if (H5Tis_variable_str(type) <= 0)
        return arena_printf(arena, "%.*s", (int)H5Tget_size(type), element);
    char *text = *(char *const *)element;
    const char *copy = arena_printf(arena, "%s", text ? text : "");
    H5free_memory(text);
    return copy;
}

static Names read_names(hid_t object, const char *member, hid_t stored, hid_t space, Arena *arena) {
    const H5T_class_t kind = H5Tget_class(stored);
    const int64_t count = H5Sget_simple_extent_npoints(space);
    if (count < 1 || count > TABLE_MAX_LEVELS ||
        (kind != H5T_STRING && kind != H5T_INTEGER && kind != H5T_FLOAT))
        return (Names){0};
    SCOPED_H5 type = kind == H5T_STRING ? H5Tget_native_type(stored, H5T_DIR_ASCEND)
                                        : H5Tcopy(H5T_NATIVE_DOUBLE);
    const size_t size = H5Tget_size(type);
    if (size == 0 || size > MAX_NAME_BYTES / (size_t)count)
        return (Names){0};
    char *elements = arena_alloc(arena, count, size);
    const char **names = ARENA_ARRAY(arena, const char *, count);
    h5_watch.string_reads++;
    const bool is_read = elements && names && read_all(object, member, type, elements);
    h5_watch.string_reads++;
    if (!is_read)
        return (Names){0};
    for (int64_t i = 0; i < count; i++)
        names[i] = copy_name(type, elements + i * size, arena);
    return arena->missing_bytes > 0 ? (Names){0} : (Names){(int)count, names};
}

Names attribute_names(hid_t object, const char *attribute, Arena *arena) {
    if (H5Aexists(object, attribute) <= 0)
        return (Names){0};
    SCOPED_H5 id = H5Aopen(object, attribute, H5P_DEFAULT);
    SCOPED_H5 type = H5Aget_type(id);
    SCOPED_H5 space = H5Aget_space(id);
    return read_names(id, NULL, type, space, arena);
}

Names dataset_names(hid_t group, const char *dataset, const char *member, Arena *arena) {
    SCOPED_H5 id = H5Dopen2(group, dataset, H5P_DEFAULT);
    if (id < 0)
        return (Names){0};
    SCOPED_H5 whole = H5Dget_type(id);
    SCOPED_H5 type =
        member ? H5Tget_member_type(whole, H5Tget_member_index(whole, member)) : H5Tcopy(whole);
    SCOPED_H5 space = H5Dget_space(id);
    return read_names(id, member, type, space, arena);
}

const char *attribute_text(hid_t object, const char *attribute, Arena *arena) {
    const Names names = attribute_names(object, attribute, arena);
    return names.count > 0 ? names.names[0] : "";
}
