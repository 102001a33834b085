#include "store/ordered_output.h"

#include "base/arena.h"
#include "base/numbers.h"

enum { COPIED_BYTES = 1 << 20 };

Status ordered_begin(Comm comm, const char *path, OrderedOutput *output) {
    *output = (OrderedOutput){.spill = {.output = &output->file}};
    return output_begin(comm, path, &output->file);
}

void ordered_write(OrderedOutput *output, const void *data, int64_t bytes) {
    if (output->file.comm.rank == 0)
        output_write_at(&output->file, output->part_start + output->written, data, bytes);
    else
        spill_add(&output->spill, data, bytes);
    output->written += bytes;
}

Status ordered_end_part(OrderedOutput *output, const void *last, int64_t last_bytes,
                        int64_t *start) {
    const Comm comm = output->file.comm;
    SCOPED_ARENA(scratch);
    const int64_t capacity = min_i64(COPIED_BYTES, output->spill.bytes);
    char *buffer = ARENA_ARRAY(&scratch, char, capacity);
    TRY(comm_agree(comm, arena_status(&scratch)));
    const int64_t bytes = output->written + last_bytes;
    const int64_t own_start = output->part_start + comm_sum_below(comm, bytes);
    output_write_at(&output->file, own_start + output->written, last, last_bytes);
    spill_drain(&output->spill, own_start, buffer, capacity);
    output->part_start += comm_sum_i64(comm, bytes);
    output->written = 0;
    if (start)
        *start = own_start;
    return output_status(&output->file);
}

void ordered_discard(OrderedOutput *output) {
    spill_discard(&output->spill);
    output_discard(&output->file);
}
