// The layout is the "global heap collection" of HDF5's file format specification.
#include "store/h5_strings.h"

#include "base/arena.h"
#include "base/numbers.h"

#include <endian.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SEARCHED_BYTES = 4 << 20 };

// Of a heap, whose signature takes the first half, and of each object in it.
typedef struct {
    uint16_t index; // 0 for the free space at the end, whose size includes this header
    uint8_t unused[6];
    uint64_t size;
} HeapHeader;

static bool read_header(int descriptor, uint64_t at, HeapHeader *header) {
    if (pread(descriptor, header, sizeof *header, (off_t)at) != sizeof *header)
        return false;
    *header = (HeapHeader){.index = le16toh(header->index), .size = le64toh(header->size)};
    return true;
}

static bool is_well_formed(int descriptor, uint64_t start, uint64_t file_size) {
    HeapHeader heap, object = {0};
    if (!read_header(descriptor, start, &heap) || heap.size > file_size - start ||
        heap.size < 2 * sizeof heap)
        return false;
    const uint64_t end = start + heap.size;
    for (uint64_t at = start + sizeof heap; at + sizeof object <= end;) {
        const uint16_t previous = object.index;
        if (!read_header(descriptor, at, &object))
            return false;
        if (object.index == 0)
            return object.size == end - at;
        at += sizeof object;
        if (object.index <= previous || object.size > end - at)
            return false;
        at += round_up((int64_t)object.size, 8);
    }
    return true;
}

Status h5_check_string_heaps(hid_t file, const char *path) {
    static const char signature[8] = "GCOL\1";
    if (H5Aexists(file, "format_version") == 0)
        return STATUS_OK;
    int *descriptor = NULL;
    struct stat facts;
    if (H5Fget_vfd_handle(file, H5P_DEFAULT, (void **)&descriptor) < 0 ||
        fstat(*descriptor, &facts) != 0)
        return FAIL("cannot read %s", path);
    SCOPED_ARENA(scratch);
    const int64_t wanted = min_i64(facts.st_size, SEARCHED_BYTES);
    char *start = ARENA_ARRAY(&scratch, char, wanted);
    TRY(arena_status(&scratch));
    const char *end = start + max_i64(pread(*descriptor, start, wanted, 0), 0);
    for (const char *at = start; (at = memmem(at, end - at, signature, sizeof signature)); at++)
        if (!is_well_formed(*descriptor, at - start, facts.st_size))
            return REFUSE(
                "%s is damaged: the part that holds its text is garbled; copy or make it again",
                path);
    return STATUS_OK;
}
