#include "store/h5_reader.h"

#include "store/checksum.h"
#include "store/h5_strings.h"
#include "store/h5_trial.h"
#include "store/h5_watch.h"
#include "store/output.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

Status h5_check_version(hid_t file, const char *path, FileFormat format, int *version) {
    SCOPED_H5 type = h5_value_type((ArrayShape){.type = VALUE_TEXT});
    char expected[64], *found = NULL;
    snprintf(expected, sizeof expected, "mmd_dist %s", format.name);
    *version = 0;
    h5_watch.string_reads++;
    const bool has_format = h5_read_attribute(file, "format", type, &found) && found;
    h5_watch.string_reads++;
    if (has_format && strcmp(found, expected) == 0)
        h5_read_attribute(file, "format_version", H5T_NATIVE_INT, version);
    H5free_memory(found);
    // Later releases of HDF5 fail to read the strings on which earlier ones crash.
    if (!has_format && H5Aexists(file, "format") > 0 && H5Aexists(file, "format_version") > 0 &&
        H5Aexists(file, "program_version") > 0)
        return REFUSE("%s is damaged: the name of its format cannot be read; copy or save it again",
                      path);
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
    struct stat file;
    if (stat(path, &file) != 0 || access(path, R_OK) != 0)
        return REFUSE("cannot read %s: %s", path, strerror(errno));
    if (!S_ISREG(file.st_mode))
        return REFUSE("%s is a folder, a pipe or a device; a %s must be an ordinary file", path,
                      format.name);
    TRY(h5_trial(path, NULL));
    SCOPED_H5 unlocked = h5_unlocked_access();
    reader->file = H5Fopen(path, H5F_ACC_RDONLY, unlocked);
    if (reader->file < 0)
        return REFUSE("%s is not an mmd_dist %s file, or is damaged: %s", path, format.name,
                      h5_reason());
    TRY(h5_check_string_heaps(reader->file, path));
    TRY(h5_check_version(reader->file, path, format, &reader->version));
    if (reader->version < 1)
        return REFUSE("%s is not an mmd_dist %s file", path, format.name);
    return STATUS_OK;
}

// Through the descriptor that is open, so that all ranks get the file that rank 0 has.
static Status read_whole(const H5Reader *reader, Arena *arena, char **image, int64_t *bytes) {
    int *descriptor = NULL;
    struct stat file;
    if (H5Fget_vfd_handle(reader->file, H5P_DEFAULT, (void **)&descriptor) < 0 ||
        fstat(*descriptor, &file) != 0)
        return FAIL("cannot read %s", reader->path);
    *bytes = file.st_size;
    *image = ARENA_ARRAY(arena, char, *bytes);
    TRY(arena_status(arena));
    const int error_number = read_fully(*descriptor, 0, *image, *bytes);
    return error_number == 0 ? STATUS_OK
                             : FAIL("cannot read %s: %s", reader->path, strerror(error_number));
}

static Status open_image(H5Reader *reader, char *image, int64_t bytes) {
    SCOPED_H5 access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_core(access, 1 << 16, false);
    H5Pset_file_image(access, image, bytes);
    // HDF5 wants a name that no file has, and that no other open image has.
    char name[64];
    snprintf(name, sizeof name, "/dev/null/%p", (void *)reader);
    reader->file = H5Fopen(name, H5F_ACC_RDONLY, access);
    return reader->file > 0 ? STATUS_OK : FAIL("cannot read %s: %s", reader->path, h5_reason());
}

Status h5_reader_share(Comm comm, const char *path, FileFormat format, H5Reader *reader) {
    *reader = (H5Reader){.path = path};
    h5_silence();
    TRY(comm_agree(comm, comm.rank == 0 ? h5_reader_open(path, format, reader) : STATUS_OK));
    if (comm.size == 1)
        return STATUS_OK;
    SCOPED_ARENA(scratch);
    char *image = NULL;
    int64_t bytes = 0;
    TRY(comm_agree(comm,
                   comm.rank == 0 ? read_whole(reader, &scratch, &image, &bytes) : STATUS_OK));
    comm_broadcast(comm, &reader->version, sizeof reader->version, 0);
    TRY(comm_broadcast_bytes(comm, 0, &scratch, &image, &bytes));
    return comm_agree(comm, comm.rank > 0 ? open_image(reader, image, bytes) : STATUS_OK);
}

void h5_reader_close(H5Reader *reader) {
    h5_close(&reader->file);
}

bool h5_lacks(const H5Reader *reader, const char *name) {
    SCOPED_H5_WATCH(reader->path);
    // To HDF5, a path through an absent group is an error, so each group is asked for in turn.
    for (size_t end = 0; name[end];) {
        end += 1 + strcspn(name + end + 1, "/");
        char start[256];
        snprintf(start, sizeof start, "%.*s", (int)end, name);
        if (H5Lexists(reader->file, start, H5P_DEFAULT) == 0)
            return true;
    }
    return false;
}

static bool has_shape(hid_t space, ArrayShape shape) {
    hsize_t sizes[H5S_MAX_RANK];
    bool same = H5Sget_simple_extent_dims(space, sizes, NULL) == shape.rank;
    for (int i = 0; same && i < shape.rank; i++)
        same = sizes[i] == (hsize_t)shape.sizes[i];
    return same;
}

bool h5_has_other_shape(const H5Reader *reader, const char *name, ArrayShape shape) {
    SCOPED_H5_WATCH(reader->path);
    SCOPED_H5 dataset = H5Dopen2(reader->file, name, H5P_DEFAULT);
    SCOPED_H5 stored = H5Dget_space(dataset);
    return stored >= 0 && !has_shape(stored, shape);
}

Status h5_get_rows(const H5Reader *reader, const char *name, ArrayShape shape, int64_t first,
                   int64_t count, void *values) {
    SCOPED_H5_WATCH(reader->path);
    SCOPED_H5 dataset = H5Dopen2(reader->file, name, H5P_DEFAULT);
    SCOPED_H5 stored = H5Dget_space(dataset);
    if (stored < 0 || !has_shape(stored, shape))
        return REFUSE("%s is damaged: %s is missing or has the wrong size", reader->path, name);
    if (array_row_bytes(shape) == 0 || (shape.rank > 0 && count == 0))
        return STATUS_OK;
    SCOPED_H5 type = h5_value_type(shape);
    const char *failure = h5_read_slab(dataset, type, 0, first, count, values);
    return failure ? REFUSE("%s is damaged: cannot read %s: %s", reader->path, name, failure)
                   : STATUS_OK;
}

Status h5_verify(const H5Reader *reader, const char *name, uint32_t checksum) {
    SCOPED_H5_WATCH(reader->path);
    SCOPED_H5 dataset = H5Dopen2(reader->file, name, H5P_DEFAULT);
    return checksum_require(reader->path, dataset, VALUES_CHECKSUM, checksum);
}

Status h5_get_array(const H5Reader *reader, const char *name, ArrayShape shape, void *values) {
    TRY(h5_get_rows(reader, name, shape, 0, shape.sizes[0], values));
    return h5_verify(reader, name, checksum_of_array(shape, values));
}

Status h5_get_json(const H5Reader *reader, const char *name, json_t **value) {
    char *text = NULL;
    h5_watch.string_reads++;
    const Status status = h5_get_array(reader, name, (ArrayShape){.type = VALUE_TEXT}, &text);
    h5_watch.string_reads++;
    *value = status == STATUS_OK ? json_loads(text ? text : "", JSON_DECODE_ANY, NULL) : NULL;
    H5free_memory(text);
    TRY(status);
    return *value ? STATUS_OK : REFUSE("%s is damaged: %s is not JSON", reader->path, name);
}
