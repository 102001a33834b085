// All ranks share one spill file beside the output, because a file for each would swamp a parallel
// file system's metadata server. Those above 0 own its blocks in turn.
#include "store/ordered_output.h"

#include "base/arena.h"
#include "base/numbers.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

// A whole number of pages, so that no page has two writers.
enum { BLOCK_BYTES = 1 << 20 };

typedef struct {
    char text[TEMPORARY_PATH_SIZE + sizeof ".spill"];
} SpillPath;

static SpillPath spill_path(const Output *file) {
    SpillPath path;
    snprintf(path.text, sizeof path.text, "%s.spill", file->temporary);
    return path;
}

// Where this rank's byte number `at` lies in the spill file.
static int64_t place_of(Comm comm, int64_t at) {
    return (at / BLOCK_BYTES * (comm.size - 1) + comm.rank - 1) * BLOCK_BYTES + at % BLOCK_BYTES;
}

static void spill(OrderedOutput *output, const char *data, int64_t bytes) {
    Output *file = &output->file;
    if (!output->has_spill && file->error_number == 0) {
        output->spill =
            open(spill_path(file).text, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
        output->has_spill = output->spill >= 0;
        file->error_number = output->has_spill ? 0 : errno;
    }
    for (int64_t done = 0, size; done < bytes && file->error_number == 0; done += size) {
        const int64_t at = output->written + done;
        size = min_i64(bytes - done, BLOCK_BYTES - at % BLOCK_BYTES);
        file->error_number =
            write_fully(output->spill, place_of(file->comm, at), data + done, size);
    }
}

Status ordered_begin(Comm comm, const char *path, OrderedOutput *output) {
    *output = (OrderedOutput){0};
    return output_begin(comm, path, &output->file);
}

void ordered_write(OrderedOutput *output, const void *data, int64_t bytes) {
    if (output->file.comm.rank == 0)
        output_write_at(&output->file, output->part_start + output->written, data, bytes);
    else
        spill(output, data, bytes);
    output->written += bytes;
}

Status ordered_end_part(OrderedOutput *output, const void *last, int64_t last_bytes,
                        int64_t *start) {
    const Comm comm = output->file.comm;
    SCOPED_ARENA(scratch);
    const int64_t spilled = comm.rank > 0 ? output->written : 0;
    char *block = ARENA_ARRAY(&scratch, char, min_i64(BLOCK_BYTES, spilled));
    TRY(comm_agree(comm, arena_status(&scratch)));
    const int64_t bytes = output->written + last_bytes;
    const int64_t own_start = output->part_start + comm_sum_below(comm, bytes);
    output_write_at(&output->file, own_start + output->written, last, last_bytes);
    for (int64_t at = 0; at < spilled && output->file.error_number == 0; at += BLOCK_BYTES) {
        const int64_t size = min_i64(BLOCK_BYTES, spilled - at);
        output->file.error_number = read_fully(output->spill, place_of(comm, at), block, size);
        output_write_at(&output->file, own_start + at, block, size);
    }
    output->part_start += comm_sum_i64(comm, bytes);
    output->written = 0;
    if (start)
        *start = own_start;
    return output_status(&output->file);
}

void ordered_discard(OrderedOutput *output) {
    Output *file = &output->file;
    if (output->has_spill)
        close(output->spill);
    output->has_spill = false;
    if (file->comm.rank == 0 && file->comm.size > 1 && file->temporary[0])
        unlink(spill_path(file).text);
    output_discard(file);
}
