#include "store/h5_draft.h"

#include "base/numbers.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { PIECE_BYTES = 1 << 16, ROOM_FOR_METADATA = 1 << 13 };

int h5_draft_begin(hid_t file, H5Draft *draft) {
    int *on_disk = NULL;
    if (H5Fget_vfd_handle(file, H5P_DEFAULT, (void **)&on_disk) < 0)
        return EIO;
    draft->descriptor = memfd_create("mmd_dist draft", MFD_CLOEXEC);
    draft->is_open = draft->descriptor >= 0;
    char header[PIECE_BYTES];
    const ssize_t bytes = draft->is_open ? pread(*on_disk, header, sizeof header, 0) : -1;
    const bool is_moved = bytes >= 0 && write(draft->descriptor, header, bytes) == bytes &&
                          dup2(draft->descriptor, *on_disk) >= 0;
    return is_moved ? 0 : errno;
}

bool h5_draft_may_grow_to(uint64_t bytes) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || bytes + ROOM_FOR_METADATA <= limit.rlim_cur;
}

static void copy_range(const H5Draft *draft, ByteRange range, Output *output) {
    char piece[PIECE_BYTES];
    for (int64_t at = range.start; at < range.end && output->error_number == 0; at += PIECE_BYTES) {
        const int64_t bytes = min_i64(PIECE_BYTES, range.end - at);
        output->error_number = read_fully(draft->descriptor, at, piece, bytes);
        output_write_at(output, at, piece, bytes);
    }
}

static int compare_starts(const void *a, const void *b) {
    const ByteRange *first = a, *second = b;
    return (first->start > second->start) - (first->start < second->start);
}

void h5_draft_copy(const H5Draft *draft, ByteRange *gaps, int64_t gap_count, Output *output) {
    qsort(gaps, gap_count, sizeof *gaps, compare_starts);
    int64_t start = 0;
    for (int64_t i = 0; i < gap_count; i++) {
        copy_range(draft, (ByteRange){start, gaps[i].start}, output);
        start = gaps[i].end;
    }
    copy_range(draft, (ByteRange){start, lseek(draft->descriptor, 0, SEEK_END)}, output);
}

void h5_draft_release(H5Draft *draft) {
    if (draft->is_open)
        close(draft->descriptor);
    *draft = (H5Draft){0};
}
