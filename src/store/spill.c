#include "store/spill.h"

#include "base/numbers.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

// A whole number of pages, so that no page has two writers.
enum { BLOCK_BYTES = 1 << 20 };

typedef struct {
    char text[sizeof((Output *)0)->temporary + sizeof ".spill"];
} SpillPath;

static SpillPath path_of(const Spill *spill) {
    SpillPath path;
    snprintf(path.text, sizeof path.text, "%s.spill", spill->output->temporary);
    return path;
}

// Where this rank's byte number `at` lies in the file.
static int64_t place_of(const Spill *spill, int64_t at) {
    const Comm comm = spill->output->comm;
    return (at / BLOCK_BYTES * (comm.size - 1) + comm.rank - 1) * BLOCK_BYTES + at % BLOCK_BYTES;
}

static int64_t left_in_block(int64_t at) {
    return BLOCK_BYTES - at % BLOCK_BYTES;
}

void spill_add(Spill *spill, const void *data, int64_t bytes) {
    int *error_number = &spill->output->error_number;
    if (!spill->is_open && *error_number == 0) {
        spill->descriptor =
            open(path_of(spill).text, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
        spill->is_open = spill->descriptor >= 0;
        *error_number = spill->is_open ? 0 : errno;
    }
    for (int64_t done = 0; done < bytes && *error_number == 0;) {
        const int64_t size = min_i64(bytes - done, left_in_block(spill->bytes));
        *error_number = write_fully(spill->descriptor, place_of(spill, spill->bytes),
                                    (const char *)data + done, size);
        done += size;
        spill->bytes += size;
    }
}

void spill_drain(Spill *spill, int64_t offset, void *buffer, int64_t buffer_bytes) {
    Output *output = spill->output;
    for (int64_t done = 0; done < spill->bytes && output->error_number == 0;) {
        const int64_t wanted =
            min_i64(min_i64(spill->bytes - done, buffer_bytes), left_in_block(done));
        const ssize_t size = pread(spill->descriptor, buffer, wanted, place_of(spill, done));
        if (size > 0) {
            output_write_at(output, offset + done, buffer, size);
            done += size;
        } else if (size == 0 || errno != EINTR) {
            output->error_number = size == 0 ? EIO : errno;
        }
    }
    spill->bytes = 0;
}

void spill_discard(Spill *spill) {
    if (spill->is_open)
        close(spill->descriptor);
    const Output *output = spill->output;
    if (output && output->comm.rank == 0 && output->comm.size > 1 && output->temporary[0])
        unlink(path_of(spill).text);
    *spill = (Spill){0};
}
