#include "mmd/sweep.h"

#include <string.h>

// Tile t of the table is in slice t % slices.
static void add_slices(const Sweep *sweep, int64_t first_slice, int64_t end_slice, int64_t slices,
                       double *sums) {
    const int64_t start = sweep->rows.first, end = start + sweep->rows.count;
    for (int64_t tile = start / sweep->tile_rows; tile * sweep->tile_rows < end; tile++) {
        const int64_t first = max_i64(tile * sweep->tile_rows, start);
        const int64_t count = min_i64((tile + 1) * sweep->tile_rows, end) - first;
        if (count > 0 && tile % slices >= first_slice && tile % slices < end_slice)
            sweep->add(sweep->context, first - start, count, sums);
    }
}

Status sweep_run(Job *job, const Sweep *sweep, int64_t *next_slice, double *sums) {
    SCOPED_ARENA(scratch);
    double *partial = ARENA_ARRAY(&scratch, double, sweep->sum_count);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    const int64_t slices = sweep_slices((double)sweep->rows.total * sweep->flops_per_row);
    TRY(job_check_state(job, "its next slice of rows", cursor_is_sound(*next_slice, slices)));
    while (*next_slice < slices) {
        memset(partial, 0, sweep->sum_count * sizeof(double));
        const int64_t end = min_i64(*next_slice + job->comm.size, slices);
        add_slices(sweep, *next_slice, end, slices, partial);
        *next_slice = end;
        comm_reduce_all(job->comm, partial, sweep->sum_count, MPI_DOUBLE, MPI_SUM);
        for (int64_t i = 0; i < sweep->sum_count; i++)
            sums[i] += partial[i];
        TRY(job_step(job, sweep->from + sweep->span * (double)*next_slice / (double)slices));
    }
    return STATUS_OK;
}
