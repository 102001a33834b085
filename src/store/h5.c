#include "store/h5.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { REASON_SIZE = 512 };

void h5_close(hid_t *id) {
    if (*id > 0)
        H5Idec_ref(*id);
    *id = 0;
}

void h5_silence(void) {
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

static herr_t keep_innermost(unsigned depth, const H5E_error2_t *error, void *reason) {
    if (depth != 0 || !error->desc)
        return 0;
    // The file drivers bury the system's reason among descriptors and addresses.
    const char *number = strstr(error->desc, "errno = ");
    snprintf(reason, REASON_SIZE, "%s",
             number ? strerror((int)strtol(number + strlen("errno = "), NULL, 10)) : error->desc);
    return 0;
}

const char *h5_reason(void) {
    static _Thread_local char reason[REASON_SIZE];
    snprintf(reason, sizeof reason, "HDF5 gave no reason");
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, reason);
    return reason;
}

hid_t h5_unlocked_access(void) {
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_file_locking(access, 0, 1);
    return access;
}

hid_t h5_value_type(ArrayShape shape) {
    const hid_t numbers[] = {H5T_NATIVE_DOUBLE, H5T_NATIVE_FLOAT, H5T_NATIVE_INT64,
                             H5T_NATIVE_INT32, H5T_NATIVE_UINT8};
    if (shape.type != VALUE_TEXT)
        return H5Tcopy(numbers[shape.type]);
    const hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, shape.text_bytes > 0 ? (size_t)shape.text_bytes : H5T_VARIABLE);
    H5Tset_strpad(type, shape.text_bytes > 0 ? H5T_STR_NULLPAD : H5T_STR_NULLTERM);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

const char *h5_read_slab(hid_t dataset, hid_t type, int axis, int64_t first, int64_t count,
                         void *values) {
    SCOPED_H5 stored = H5Dget_space(dataset);
    hsize_t start[H5S_MAX_RANK] = {0}, sizes[H5S_MAX_RANK];
    const int rank = H5Sget_simple_extent_dims(stored, sizes, NULL);
    start[axis] = first;
    sizes[axis] = count;
    SCOPED_H5 wanted = H5Screate_simple(rank, sizes, NULL);
    if (rank > 0 && H5Sselect_hyperslab(stored, H5S_SELECT_SET, start, NULL, sizes, NULL) < 0)
        return h5_reason();
    return H5Dread(dataset, type, wanted, stored, H5P_DEFAULT, values) < 0 ? h5_reason() : NULL;
}

bool h5_read_attribute(hid_t object, const char *name, hid_t type, void *value) {
    SCOPED_H5 attribute = H5Aopen(object, name, H5P_DEFAULT);
    SCOPED_H5 space = H5Aget_space(attribute);
    return H5Sget_simple_extent_npoints(space) == 1 && H5Aread(attribute, type, value) >= 0;
}
