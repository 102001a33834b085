#include "comm/panels.h"

#include "comm/runs.h"

struct PanelGather {
    Comm comm;
    Runs runs;
    int *slots;   // where each listed row sits in `packed`
    char *packed; // ordered by owner
    MPI_Request request;
};

PanelGather *panel_gather_create(Comm comm, int max_rows, size_t row_bytes, Arena *arena) {
    const PanelGather made = {.comm = comm,
                              .runs = runs_alloc(arena, comm),
                              .slots = ARENA_ARRAY(arena, int, max_rows),
                              .packed = arena_alloc(arena, max_rows, row_bytes),
                              .request = MPI_REQUEST_NULL};
    PanelGather *gather = ARENA_ARRAY(arena, PanelGather, 1);
    if (gather)
        *gather = made;
    return gather;
}

void panel_gather_begin(PanelGather *gather, const RowFetch *arrays, int array_count,
                        const int64_t *rows, int count) {
    const Comm comm = gather->comm;
    const RowRange own = arrays->source.rows;
    const size_t stride = fetched_row_bytes(arrays, array_count);
    memset(gather->runs.counts, 0, comm.size * sizeof(int));
    sort_by_owner(comm, own.total, rows, count, &gather->runs, gather->slots);
    char *packed = gather->packed;
    for (const RowFetch *a = arrays; a < arrays + array_count; packed += a++->source.row_bytes)
        for (int i = 0; i < count && a->source.row_bytes > 0; i++)
            if (range_holds(own, rows[i]))
                source_copy_row(a->source, rows[i] - own.first, packed + gather->slots[i] * stride);
    if (comm.size == 1)
        return;
    MPI_Datatype type = row_type(stride);
    MPI_Iallgatherv(MPI_IN_PLACE, 0, type, gather->packed, gather->runs.counts, gather->runs.starts,
                    type, comm.mpi, &gather->request);
    MPI_Type_free(&type);
    comm_count_message(comm, count * (int64_t)stride);
}

void panel_gather_advance(PanelGather *gather) {
    int is_done;
    if (gather->request != MPI_REQUEST_NULL)
        MPI_Test(&gather->request, &is_done, MPI_STATUS_IGNORE);
}

void panel_gather_end(PanelGather *gather, const RowFetch *arrays, int array_count) {
    // NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it began in another call
    MPI_Wait(&gather->request, MPI_STATUS_IGNORE);
    const size_t stride = fetched_row_bytes(arrays, array_count);
    const char *packed = gather->packed;
    for (const RowFetch *a = arrays; a < arrays + array_count; packed += a++->source.row_bytes)
        for (int64_t i = 0; i < gather->runs.total && a->source.row_bytes > 0; i++)
            copy_row(a->source.row_bytes, a->out, i, packed + gather->slots[i] * stride, 0);
}
