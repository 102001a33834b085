#include "comm/sort.h"

#include "base/order.h"
#include "comm/rows.h"

#include <math.h>
#include <stdlib.h>

enum { SAMPLES_A_RANK = 32 };

void place_groups(Comm comm, int groups, int64_t *counts, int64_t *starts) {
    starts[0] = 0;
    memcpy(starts + 1, counts, groups * sizeof *counts);
    comm_reduce_all(comm, starts + 1, groups, MPI_INT64_T, MPI_SUM);
    MPI_Exscan(MPI_IN_PLACE, counts, groups, MPI_INT64_T, MPI_SUM, comm.mpi);
    comm_count_message(comm, groups * (int64_t)sizeof *counts);
    for (int group = 0; group < groups; group++) {
        counts[group] = starts[group] + (comm.rank > 0 ? counts[group] : 0);
        starts[group + 1] += starts[group];
    }
}

static int by_value(const void *left, const void *right) {
    const double a = ((const Tie *)left)->value, b = ((const Tie *)right)->value;
    return (a > b) - (a < b);
}

static void sort_own(Ties *ties) {
    qsort(ties->of, ties->count, sizeof(Tie), by_value);
    int64_t kept = 0;
    for (int64_t i = 0; i < ties->count; i++) {
        if (kept > 0 && ties->of[kept - 1].value == ties->of[i].value) {
            ties->of[kept - 1].counts[0] += ties->of[i].counts[0];
            ties->of[kept - 1].counts[1] += ties->of[i].counts[1];
        } else {
            ties->of[kept++] = ties->of[i];
        }
    }
    ties->count = kept;
}

// Each rank takes its quantiles at an offset of its own, or like ranks would offer like values.
static void sample_all_ranks(Comm comm, Ties sorted, double *samples) {
    double own[SAMPLES_A_RANK];
    for (int k = 0; k < SAMPLES_A_RANK; k++) {
        const double share = (k + (comm.rank + 0.5) / comm.size) / SAMPLES_A_RANK;
        own[k] = sorted.count ? sorted.of[(int64_t)(share * (double)sorted.count)].value : INFINITY;
    }
    MPI_Allgather(own, SAMPLES_A_RANK, MPI_DOUBLE, samples, SAMPLES_A_RANK, MPI_DOUBLE, comm.mpi);
    comm_count_message(comm, comm.size * (int64_t)sizeof own);
    sort_values(samples, (int64_t)comm.size * SAMPLES_A_RANK);
}

Status sort_ties(Comm comm, Arena *arena, Ties *ties) {
    sort_own(ties);
    if (comm.size == 1)
        return STATUS_OK;
    SCOPED_ARENA(scratch);
    double *samples = ARENA_ARRAY(&scratch, double, (int64_t)comm.size *SAMPLES_A_RANK);
    int64_t *counts = ARENA_ARRAY(&scratch, int64_t, comm.size);
    TRY(comm_agree(comm, arena_status(&scratch)));
    sample_all_ranks(comm, *ties, samples);
    for (int64_t i = 0, rank = 0; i < ties->count; i++) {
        while (rank + 1 < comm.size && ties->of[i].value >= samples[(rank + 1) * SAMPLES_A_RANK])
            rank++;
        counts[rank]++;
    }
    void *received;
    TRY(rows_deal(comm, sizeof(Tie), ties->of, counts, arena, &received, &ties->count));
    ties->of = received;
    sort_own(ties);
    return STATUS_OK;
}
