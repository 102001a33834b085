// An NFS client sends whole pages, and fills in the bytes that it did not write with zeros or with
// what it cached. Two nodes that write into one page therefore destroy each other's bytes, with no
// error. So ranks above 0 write only whole pages. They hold fragments of pages until later writes
// complete them, and send what remains to rank 0, the only writer of the pages that ranks share.
#include "store/output.h"

#include "base/numbers.h"

#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FLUSHED_STRETCH = 1 << 20, FRAGMENT_TAG = 1 };

// Bytes [end - bytes, end) of the file, all in one page.
typedef struct {
    int64_t end, bytes;
    char data[];
} Fragment;

int write_fully(int descriptor, int64_t offset, const void *data, int64_t bytes) {
    for (int64_t done = 0; done < bytes;) {
        const ssize_t written =
            pwrite(descriptor, (const char *)data + done, bytes - done, offset + done);
        if (written > 0)
            done += written;
        else if (written == 0 || errno != EINTR)
            return written == 0 ? ENOSPC : errno;
    }
    return 0;
}

int read_fully(int descriptor, int64_t offset, void *data, int64_t bytes) {
    for (int64_t done = 0; done < bytes;) {
        const ssize_t size = pread(descriptor, (char *)data + done, bytes - done, offset + done);
        if (size > 0)
            done += size;
        else if (size == 0 || errno != EINTR)
            return size == 0 ? EIO : errno;
    }
    return 0;
}

static void write_now(Output *output, int64_t offset, const void *data, int64_t bytes) {
    if (output->error_number == 0)
        output->error_number = write_fully(output->descriptor, offset, data, bytes);
    // The disk then works while the caller does, and the final sync is short.
    const int64_t first = offset / FLUSHED_STRETCH, end = (offset + bytes) / FLUSHED_STRETCH;
    if (end > first)
        sync_file_range(output->descriptor, first * FLUSHED_STRETCH,
                        (end - first) * FLUSHED_STRETCH, SYNC_FILE_RANGE_WRITE);
}

static int compare_ends(const void *a, const void *b) {
    const Fragment *first = a, *second = b;
    return (first->end > second->end) - (first->end < second->end);
}

// The caller frees the fragment.
static Fragment *take_fragment(Output *output, void *node) {
    Fragment *fragment = *(Fragment **)node;
    tdelete(fragment, &output->fragments, compare_ends);
    output->fragment_count--;
    return fragment;
}

static void add_fragment(Output *output, int64_t offset, const char *data, int64_t bytes) {
    if (bytes == 0 || output->error_number != 0)
        return;
    void *node = offset % output->page_bytes == 0
                     ? NULL
                     : tfind(&(Fragment){.end = offset}, &output->fragments, compare_ends);
    Fragment *earlier = node ? take_fragment(output, node) : NULL;
    const int64_t kept = earlier ? earlier->bytes : 0;
    Fragment *fragment = realloc(earlier, sizeof *fragment + kept + bytes);
    if (!fragment) {
        free(earlier);
        output->error_number = ENOMEM;
        return;
    }
    *fragment = (Fragment){.end = offset + bytes, .bytes = kept + bytes};
    memcpy(fragment->data + kept, data, bytes);
    if (fragment->bytes == output->page_bytes) {
        write_now(output, offset - kept, fragment->data, fragment->bytes);
    } else if (tsearch(fragment, &output->fragments, compare_ends)) {
        output->fragment_count++;
        return;
    } else {
        output->error_number = ENOMEM;
    }
    free(fragment);
}

void output_write_at(Output *output, int64_t offset, const void *data, int64_t bytes) {
    if (bytes == 0 || output->error_number != 0)
        return;
    if (output->comm.rank == 0) {
        write_now(output, offset, data, bytes);
        return;
    }
    const int64_t page = output->page_bytes;
    const int64_t head = min_i64(round_up(offset, page) - offset, bytes);
    const int64_t whole = (bytes - head) / page * page, done = head + whole;
    add_fragment(output, offset, data, head);
    write_now(output, offset + head, (const char *)data + head, whole);
    add_fragment(output, offset + done, (const char *)data + done, bytes - done);
}

// Synchronous sends, so that rank 0 never has to queue the fragments of all ranks.
void output_write_fragments(Output *output) {
    const Comm comm = output->comm;
    int64_t left = comm_sum_i64(comm, output->fragment_count);
    while (output->fragments) {
        Fragment *fragment = take_fragment(output, output->fragments);
        const int size = (int)(sizeof *fragment + fragment->bytes);
        MPI_Ssend(fragment, size, MPI_BYTE, 0, FRAGMENT_TAG, comm.mpi);
        comm_count_message(comm, size);
        free(fragment);
    }
    for (; comm.rank == 0 && left > 0; left--) {
        char message[sizeof(Fragment) + OUTPUT_MAX_PAGE_BYTES];
        MPI_Recv(message, sizeof message, MPI_BYTE, MPI_ANY_SOURCE, FRAGMENT_TAG, comm.mpi,
                 MPI_STATUS_IGNORE);
        Fragment header;
        memcpy(&header, message, sizeof header);
        write_now(output, header.end - header.bytes, message + sizeof header, header.bytes);
        comm_count_message(comm, header.bytes);
    }
}
