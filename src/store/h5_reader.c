#include "store/h5_reader.h"

#include "store/h5_watch.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool read_single_attribute(hid_t file, const char *name, hid_t type, void *value) {
    SCOPED_H5 attribute = H5Aopen(file, name, H5P_DEFAULT);
    SCOPED_H5 space = H5Aget_space(attribute);
    return H5Sget_simple_extent_npoints(space) == 1 && H5Aread(attribute, type, value) >= 0;
}

Status h5_check_version(hid_t file, const char *path, FileFormat format, int *version) {
    SCOPED_H5 type = h5_text_type();
    char expected[64], *found = NULL;
    snprintf(expected, sizeof expected, "mmd_dist %s", format.name);
    *version = 0;
    h5_watch.string_reads++;
    const bool has_format = read_single_attribute(file, "format", type, &found) && found;
    h5_watch.string_reads++;
    if (has_format && strcmp(found, expected) == 0)
        read_single_attribute(file, "format_version", H5T_NATIVE_INT, version);
    H5free_memory(found);
    if (*version > format.version)
        return REFUSE("%s is a %s file of version %d, and this mmd_dist reads up to version %d; "
                      "upgrade mmd_dist",
                      path, format.name, *version, format.version);
    return STATUS_OK;
}

Status h5_reader_open(const char *path, FileFormat format, H5Reader *reader) {
    SCOPED_H5_WATCH(path);
    h5_silence();
    *reader = (H5Reader){.path = path};
    if (access(path, R_OK) != 0)
        return REFUSE("cannot read %s: %s", path, strerror(errno));
    SCOPED_H5 unlocked = h5_unlocked_access();
    reader->file = H5Fopen(path, H5F_ACC_RDONLY, unlocked);
    if (reader->file < 0)
        return REFUSE("%s is not an mmd_dist %s file, or is damaged: %s", path, format.name,
                      h5_reason());
    TRY(h5_check_version(reader->file, path, format, &reader->version));
    if (reader->version < 1)
        return REFUSE("%s is not an mmd_dist %s file", path, format.name);
    return STATUS_OK;
}

void h5_reader_close(H5Reader *reader) {
    h5_close(&reader->file);
}

bool h5_has(const H5Reader *reader, const char *name) {
    SCOPED_H5_WATCH(reader->path);
    return reader->file > 0 && H5Lexists(reader->file, name, H5P_DEFAULT) > 0;
}

static bool has_shape(hid_t space, ArrayShape shape) {
    hsize_t sizes[H5S_MAX_RANK];
    bool same = H5Sget_simple_extent_dims(space, sizes, NULL) == shape.rank;
    for (int i = 0; same && i < shape.rank; i++)
        same = sizes[i] == (hsize_t)shape.sizes[i];
    return same;
}

Status h5_get_rows(const H5Reader *reader, const char *name, ArrayShape shape, int64_t first,
                   int64_t count, void *values) {
    SCOPED_H5_WATCH(reader->path);
    SCOPED_H5 dataset = H5Dopen2(reader->file, name, H5P_DEFAULT);
    SCOPED_H5 stored = H5Dget_space(dataset);
    if (stored < 0 || !has_shape(stored, shape))
        return REFUSE("%s is damaged: %s is missing or has the wrong size", reader->path, name);
    const hsize_t start[4] = {first},
                  sizes[4] = {count, shape.sizes[1], shape.sizes[2], shape.sizes[3]};
    SCOPED_H5 wanted = H5Screate_simple(shape.rank, sizes, NULL);
    if (H5Sget_simple_extent_npoints(wanted) == 0)
        return STATUS_OK;
    if (shape.rank > 0)
        H5Sselect_hyperslab(stored, H5S_SELECT_SET, start, NULL, sizes, NULL);
    SCOPED_H5 type = h5_value_type(shape);
    if (H5Dread(dataset, type, wanted, stored, H5P_DEFAULT, values) < 0)
        return REFUSE("%s is damaged: cannot read %s: %s", reader->path, name, h5_reason());
    return STATUS_OK;
}

Status h5_get_array(const H5Reader *reader, const char *name, ArrayShape shape, void *values) {
    return h5_get_rows(reader, name, shape, 0, shape.sizes[0], values);
}

Status h5_get_json(const H5Reader *reader, const char *name, json_t **value) {
    char *text = NULL;
    h5_watch.string_reads++;
    const Status status = h5_get_array(reader, name, (ArrayShape){.type = VALUE_TEXT}, &text);
    h5_watch.string_reads++;
    TRY(status);
    *value = json_loads(text ? text : "", JSON_DECODE_ANY, NULL);
    H5free_memory(text);
    return *value ? STATUS_OK : REFUSE("%s is damaged: %s is not JSON", reader->path, name);
}
