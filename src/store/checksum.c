#include "store/checksum.h"

#include "store/h5.h"

#include <libdeflate.h>
#include <string.h>
#include <zlib.h>

// zlib's own crc32 gives the same result, and takes longer than reading the bytes.
uint32_t checksum_add(uint32_t checksum, const void *data, int64_t bytes) {
    return bytes > 0 ? libdeflate_crc32(checksum, data, bytes) : checksum;
}

uint32_t checksum_of_array(ArrayShape shape, const void *values) {
    const int64_t bytes = array_bytes(shape);
    if (shape.type != VALUE_TEXT || shape.text_bytes > 0)
        return checksum_add(0, values, bytes);
    const char *const *texts = values;
    uint32_t checksum = 0;
    for (size_t i = 0; i < bytes / sizeof *texts; i++)
        checksum = checksum_add(checksum, texts[i], texts[i] ? (int64_t)strlen(texts[i]) : 0);
    return checksum;
}

uint32_t checksum_within_whole(uint32_t checksum, int64_t bytes_after) {
    return (uint32_t)crc32_combine(checksum, 0, bytes_after);
}

void checksums_join(Comm comm, uint32_t *checksums, int64_t count) {
    comm_reduce_all(comm, checksums, count, MPI_UINT32_T, MPI_BXOR);
}

static bool checksum_matches(hid_t dataset, const char *attribute, uint32_t checksum) {
    int64_t stored = -1;
    return H5Aexists(dataset, attribute) == 0 ||
           (h5_read_attribute(dataset, attribute, H5T_NATIVE_INT64, &stored) && stored == checksum);
}

Status checksum_require(const char *path, hid_t dataset, const char *attribute, uint32_t checksum) {
    if (checksum_matches(dataset, attribute, checksum))
        return STATUS_OK;
    char name[256] = "";
    H5Iget_name(dataset, name, sizeof name);
    return REFUSE("%s is damaged or was edited: %s does not match its checksum; copy or make the "
                  "file again. If you edited it on purpose, remove the checksum in h5py with "
                  "del file['%s'].attrs['%s']",
                  path, name, name, attribute);
}
