#include "store/h5_writer.h"

#include "store/checksum.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

static bool is_building(const H5Writer *writer) {
    return writer->file > 0 && writer->failure[0] == '\0' && writer->output.error_number == 0;
}

// Remembers a negative result.
static void check(H5Writer *writer, int64_t result) {
    if (result < 0 && writer->failure[0] == '\0')
        snprintf(writer->failure, sizeof writer->failure, "%.250s", h5_reason());
}

static Status writer_status(const H5Writer *writer) {
    return comm_agree(writer->output.comm,
                      writer->failure[0] == '\0'
                          ? STATUS_OK
                          : FAIL("cannot write %s: %s", writer->output.path, writer->failure));
}

static hid_t make_space(ArrayShape shape) {
    hsize_t sizes[4] = {0};
    for (int i = 0; i < shape.rank; i++)
        sizes[i] = (hsize_t)shape.sizes[i];
    return shape.rank == 0 ? H5Screate(H5S_SCALAR) : H5Screate_simple(shape.rank, sizes, NULL);
}

static hid_t create_dataset(H5Writer *writer, const char *name, ArrayShape shape) {
    SCOPED_H5 space = make_space(shape);
    SCOPED_H5 type = h5_value_type(shape);
    hsize_t used = 0;
    H5Fget_filesize(writer->file, &used);
    if (!h5_draft_may_grow_to(used + H5Sget_simple_extent_npoints(space) * H5Tget_size(type))) {
        writer->output.error_number = EFBIG;
        return H5I_INVALID_HID;
    }
    SCOPED_H5 link = H5Pcreate(H5P_LINK_CREATE);
    SCOPED_H5 layout = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_create_intermediate_group(link, 1);
    H5Pset_char_encoding(link, H5T_CSET_UTF8);
    H5Pset_obj_track_times(layout, 0);
    // The reference to a single string then lies in the header, which has a checksum.
    if (shape.type == VALUE_TEXT && shape.rank == 0)
        H5Pset_layout(layout, H5D_COMPACT);
    // By default no fill value is written, except the empty references that text needs.
    H5Pset_alloc_time(layout, H5D_ALLOC_TIME_EARLY);
    const hid_t dataset = H5Dcreate2(writer->file, name, type, space, link, layout, H5P_DEFAULT);
    check(writer, dataset);
    return dataset;
}

void h5_put_array(H5Writer *writer, const char *name, ArrayShape shape, const void *values) {
    if (!is_building(writer))
        return;
    SCOPED_H5 dataset = create_dataset(writer, name, shape);
    SCOPED_H5 type = h5_value_type(shape);
    if (dataset > 0 && array_bytes(shape) > 0)
        check(writer, H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    if (is_building(writer))
        h5_put_checksum(writer, name, VALUES_CHECKSUM, checksum_of_array(shape, values));
}

static char *dump_json(H5Writer *writer, const json_t *value) {
    char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    if (!text)
        writer->output.error_number = ENOMEM;
    return text;
}

void h5_put_json(H5Writer *writer, const char *name, const json_t *value) {
    if (!is_building(writer))
        return;
    char *text = dump_json(writer, value);
    h5_put_array(writer, name, (ArrayShape){.type = VALUE_TEXT}, &text);
    free(text);
}

void h5_put_attribute(H5Writer *writer, const char *object, const char *name, ArrayShape shape,
                      const void *values) {
    if (!is_building(writer))
        return;
    SCOPED_H5 space = make_space(shape);
    SCOPED_H5 type = h5_value_type(shape);
    SCOPED_H5 holder = H5Oopen(writer->file, object, H5P_DEFAULT);
    SCOPED_H5 attribute = H5Acreate2(holder, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    check(writer, attribute < 0 ? -1 : H5Awrite(attribute, type, values));
}

void h5_put_checksum(H5Writer *writer, const char *dataset, const char *attribute, uint32_t value) {
    h5_put_attribute(writer, dataset, attribute, (ArrayShape){.type = VALUE_INT64},
                     &(int64_t){value});
}

enum { LONGEST_NUMBER_LIST = 256 };

// The length of a short list of numbers, and 0 for anything else.
static int number_list(const json_t *value, double numbers[LONGEST_NUMBER_LIST]) {
    const size_t length = json_array_size(value);
    for (size_t i = 0; i < length; i++) {
        if (i == LONGEST_NUMBER_LIST || !json_is_number(json_array_get(value, i)))
            return 0;
        numbers[i] = json_number_value(json_array_get(value, i));
    }
    return (int)length;
}

static void put_json_attribute(H5Writer *writer, const char *object, const char *name,
                               const json_t *value) {
    double numbers[LONGEST_NUMBER_LIST] = {json_number_value(value)};
    const int length = number_list(value, numbers);
    if (json_is_integer(value) || json_is_boolean(value)) {
        const int64_t integer = json_is_true(value) ? 1 : json_integer_value(value);
        h5_put_attribute(writer, object, name, (ArrayShape){.type = VALUE_INT64}, &integer);
    } else if (json_is_real(value) || length > 0) {
        const ArrayShape shape = {.type = VALUE_DOUBLE, .rank = length > 0, .sizes = {length}};
        h5_put_attribute(writer, object, name, shape, numbers);
    } else if (!json_is_null(value)) {
        char *dumped = json_is_string(value) ? NULL : dump_json(writer, value);
        const char *text = dumped ? dumped : json_string_value(value);
        h5_put_attribute(writer, object, name, (ArrayShape){.type = VALUE_TEXT}, &text);
        free(dumped);
    }
}

void h5_put_attributes(H5Writer *writer, const char *object, const json_t *attributes) {
    if (!is_building(writer))
        return;
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)attributes, name, value) {
        put_json_attribute(writer, object, name, value);
    }
}

H5Array *h5_reserve(H5Writer *writer, const char *name, ArrayShape shape) {
    int64_t offset = -1;
    if (is_building(writer)) {
        SCOPED_H5 dataset = create_dataset(writer, name, shape);
        if (dataset > 0)
            offset = array_bytes(shape) == 0 ? 0 : (int64_t)H5Dget_offset(dataset);
    }
    comm_broadcast(writer->output.comm, &offset, sizeof offset, 0);
    if (offset < 0 && writer->output.error_number == 0)
        writer->output.error_number = EIO;
    H5Array *array = ARENA_ARRAY(&writer->arena, H5Array, 1);
    const char *own_name = arena_printf(&writer->arena, "%s", name);
    if (!array || !own_name)
        writer->output.error_number = ENOMEM;
    if (!array || writer->output.error_number != 0)
        return NULL;
    *array = (H5Array){.previous = writer->last_array,
                       .name = own_name,
                       .offset = offset,
                       .bytes = array_bytes(shape)};
    writer->array_count++;
    return writer->last_array = array;
}

void h5_write_part(H5Writer *writer, H5Array *array, int64_t start, const void *data,
                   int64_t bytes) {
    if (!array)
        return;
    output_write_at(&writer->output, array->offset + start, data, bytes);
    array->checksum ^=
        checksum_within_whole(checksum_add(0, data, bytes), array->bytes - start - bytes);
}

void h5_put_rows(H5Writer *writer, const char *name, ArrayShape shape, RowRange rows,
                 const void *values) {
    const int64_t row_bytes = array_row_bytes(shape);
    h5_write_part(writer, h5_reserve(writer, name, shape), rows.first * row_bytes, values,
                  rows.count * row_bytes);
}

static Status put_checksums_of_parts(H5Writer *writer) {
    uint32_t *checksums = ARENA_ARRAY(&writer->arena, uint32_t, writer->array_count),
             *next = checksums;
    TRY(comm_agree(writer->output.comm, arena_status(&writer->arena)));
    TRY(output_status(&writer->output));
    for (const H5Array *array = writer->last_array; array; array = array->previous)
        *next++ = array->checksum;
    checksums_join(writer->output.comm, checksums, writer->array_count);
    for (const H5Array *array = writer->last_array; array; array = array->previous)
        h5_put_checksum(writer, array->name, VALUES_CHECKSUM, *checksums++);
    return STATUS_OK;
}

static void create_file(H5Writer *writer, FileFormat format, const json_t *provenance) {
    // HDF5 cannot clean up after a failed first write, so find out first whether one succeeds.
    static const char probe[4096];
    if (!h5_draft_may_grow_to(sizeof probe))
        writer->output.error_number = EFBIG;
    output_write_at(&writer->output, 0, probe, sizeof probe);
    if (writer->output.error_number != 0)
        return;
    SCOPED_H5 access = h5_unlocked_access();
    H5Pset_fapl_sec2(access);
    // Since version 1.8, HDF5 keeps checksums of a file's structure, if allowed to.
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18);
    SCOPED_H5 creation = H5Pcreate(H5P_FILE_CREATE);
    H5Pset_obj_track_times(creation, 0);
    writer->file = H5Fcreate(writer->output.temporary, H5F_ACC_TRUNC, creation, access);
    check(writer, writer->file);
    if (writer->file > 0)
        writer->output.error_number = h5_draft_begin(writer->file, &writer->draft);
    json_t *stamp =
        json_pack("{s:s+, s:i, s:s}", "format", "mmd_dist ", format.name, "format_version",
                  format.version, "program_version", MMD_DIST_VERSION);
    if (!stamp)
        writer->output.error_number = ENOMEM;
    h5_put_attributes(writer, "/", stamp);
    h5_put_attributes(writer, "/", provenance);
    json_decref(stamp);
}

Status h5_writer_begin(Comm comm, const char *path, FileFormat format, const json_t *provenance,
                       H5Writer *writer) {
    *writer = (H5Writer){0};
    h5_silence();
    TRY(output_begin(comm, path, &writer->output));
    if (comm.rank == 0)
        create_file(writer, format, provenance);
    TRY(writer_status(writer));
    return output_status(&writer->output);
}

Status h5_writer_commit(H5Writer *writer, OutputSet *set) {
    TRY(writer_status(writer));
    ByteRange *gaps = ARENA_ARRAY(&writer->arena, ByteRange, writer->array_count), *gap = gaps;
    TRY(put_checksums_of_parts(writer));
    if (gaps && is_building(writer)) {
        for (const H5Array *array = writer->last_array; array; array = array->previous)
            if (array->bytes > 0)
                *gap++ = (ByteRange){array->offset, array->offset + array->bytes};
        check(writer, H5Fclose(writer->file));
        writer->file = 0;
        h5_draft_copy(&writer->draft, gaps, gap - gaps, &writer->output);
    }
    h5_draft_release(&writer->draft);
    TRY(writer_status(writer));
    return output_commit(&writer->output, set);
}

void h5_writer_discard(H5Writer *writer) {
    h5_close(&writer->file);
    h5_draft_release(&writer->draft);
    output_discard(&writer->output);
    arena_release(&writer->arena);
}
