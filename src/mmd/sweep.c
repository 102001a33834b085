#include "mmd/sweep.h"

#include <string.h>

static void add_slice(const Sweep *sweep, int64_t slice, int64_t slices, double *sums) {
    const int64_t start = sweep->rows.first, end = start + sweep->rows.count;
    const int64_t skipped = start / sweep->tile_rows / slices * slices;
    for (int64_t tile = skipped + slice; tile * sweep->tile_rows < end; tile += slices) {
        const int64_t first = max_i64(tile * sweep->tile_rows, start);
        const int64_t count = min_i64((tile + 1) * sweep->tile_rows, end) - first;
        if (count > 0)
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
        add_slice(sweep, (*next_slice)++, slices, partial);
        comm_reduce_all(job->comm, partial, sweep->sum_count, MPI_DOUBLE, MPI_SUM);
        for (int64_t i = 0; i < sweep->sum_count; i++)
            sums[i] += partial[i];
        TRY(job_step(job, sweep->from + sweep->span * (double)*next_slice / (double)slices));
    }
    return STATUS_OK;
}
