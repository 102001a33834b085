#include "comm/rows.h"

#include "comm/runs.h"

#include <limits.h>
#include <string.h>

static void exchange(Comm comm, size_t row_bytes, const Runs *sent, const void *in,
                     const Runs *received, void *out) {
    MPI_Datatype type = row_type(row_bytes);
    MPI_Alltoallv(in, sent->counts, sent->starts, type, out, received->counts, received->starts,
                  type, comm.mpi);
    MPI_Type_free(&type);
    comm_count_message(comm, max_i64(sent->total, received->total) * (int64_t)row_bytes);
}

static void announce(Comm comm, const Runs *sent, Runs *received) {
    MPI_Alltoall(sent->counts, 1, MPI_INT, received->counts, 1, MPI_INT, comm.mpi);
    comm_count_message(comm, comm.size * (int64_t)sizeof(int));
    runs_place(received, comm);
}

static Status check_runs(const Runs *runs, const Arena *arena) {
    return runs->total > INT_MAX ? FAIL("one rank had more than 2^31 rows to exchange at once")
                                 : arena_status(arena);
}

static void gather_in_place(Comm comm, size_t row_bytes, const Runs *runs, void *rows) {
    MPI_Datatype type = row_type(row_bytes);
    MPI_Allgatherv(MPI_IN_PLACE, 0, type, rows, runs->counts, runs->starts, type, comm.mpi);
    MPI_Type_free(&type);
    comm_count_message(comm, runs->total * (int64_t)row_bytes);
}

// Which of its own rows each rank has been asked about, with buffers for both ends. A lone rank
// needs only the list.
struct RowRoute {
    Comm comm;
    RowRange own;
    Runs asking, serving;
    int *slots;            // [asking.total] where each listed row sits in `asked_data`
    const int64_t *served; // [serving.total] global rows
    void *asked_data, *served_data;
};

static Status ask_owners(size_t row_bytes, const int64_t *rows, int count, Arena *arena,
                         RowRoute *route) {
    const Comm comm = route->comm;
    route->asking = runs_alloc(arena, comm), route->serving = runs_alloc(arena, comm);
    route->slots = ARENA_ARRAY(arena, int, count);
    int64_t *asked = ARENA_ARRAY(arena, int64_t, count);
    TRY(comm_agree(comm, arena_status(arena)));
    sort_by_owner(comm, route->own.total, rows, count, &route->asking, route->slots);
    for (int i = 0; i < count; i++)
        asked[route->slots[i]] = rows[i];
    announce(comm, &route->asking, &route->serving);

    int64_t *served = ARENA_ARRAY(arena, int64_t, route->serving.total);
    route->asked_data = arena_alloc(arena, count, row_bytes);
    route->served_data = arena_alloc(arena, route->serving.total, row_bytes);
    TRY(comm_agree(comm, check_runs(&route->serving, arena)));
    exchange(comm, sizeof *asked, &route->asking, asked, &route->serving, served);
    route->served = served;
    return STATUS_OK;
}

Status rows_route(Comm comm, int64_t total, size_t max_row_bytes, const int64_t *rows, int count,
                  Arena *arena, RowRoute **route) {
    RowRoute made = {
        .comm = comm, .own = range_of_rank(comm, total), .serving.total = count, .served = rows};
    *route = ARENA_ARRAY(arena, RowRoute, 1);
    if (comm.size > 1)
        TRY(ask_owners(max_row_bytes, rows, count, arena, &made));
    TRY(arena_status(arena));
    **route = made;
    return STATUS_OK;
}

// A row that closely follows the last is read ahead anyway.
static void expect_listed(RowSource source, const int64_t *rows, int64_t count) {
    enum { NEAR_ROWS = 64 };
    for (int64_t i = 0; i < count && source.spool; i++)
        if (range_holds(source.rows, rows[i]) &&
            (i == 0 || rows[i] < rows[i - 1] || rows[i] > rows[i - 1] + NEAR_ROWS))
            spool_expect(source.spool, rows[i] - source.rows.first);
}

static void copy_listed(RowSource source, const int64_t *rows, int64_t count, size_t stride,
                        void *out) {
    enum { ROWS_AHEAD = 16 };
    expect_listed(source, rows, count);
    for (int64_t i = 0; i < count && source.row_bytes > 0; i++) {
        const int64_t coming = rows[min_i64(i + ROWS_AHEAD, count - 1)] - source.rows.first;
        if (source.spool)
            spool_prefetch(source.spool, coming);
        else
            __builtin_prefetch((const char *)source.data + coming * source.row_bytes);
        source_copy_row(source, rows[i] - source.rows.first, (char *)out + i * stride);
    }
}

size_t fetched_row_bytes(const RowFetch *arrays, int array_count) {
    size_t bytes = 0;
    for (int a = 0; a < array_count; a++)
        bytes += arrays[a].source.row_bytes;
    return bytes;
}

void route_fetch(const RowRoute *route, const RowFetch *arrays, int array_count) {
    const RowFetch *const end = arrays + array_count;
    if (route->comm.size == 1) {
        for (const RowFetch *a = arrays; a < end; a++)
            copy_listed(a->source, route->served, route->serving.total, a->source.row_bytes,
                        a->out);
        return;
    }
    const size_t stride = fetched_row_bytes(arrays, array_count);
    char *packed = route->served_data;
    for (const RowFetch *a = arrays; a < end; packed += a++->source.row_bytes)
        copy_listed(a->source, route->served, route->serving.total, stride, packed);
    exchange(route->comm, stride, &route->serving, route->served_data, &route->asking,
             route->asked_data);
    packed = route->asked_data;
    for (const RowFetch *a = arrays; a < end; packed += a++->source.row_bytes)
        for (int64_t i = 0; i < route->asking.total && a->source.row_bytes > 0; i++)
            copy_row(a->source.row_bytes, a->out, i, packed + route->slots[i] * stride, 0);
}

void route_scatter_add(const RowRoute *route, int width, const int64_t *values, int64_t *sums) {
    const size_t row_bytes = width * sizeof *values;
    if (route->comm.size > 1) {
        for (int64_t i = 0; i < route->asking.total; i++)
            copy_row(row_bytes, route->asked_data, route->slots[i], values, i);
        exchange(route->comm, row_bytes, &route->asking, route->asked_data, &route->serving,
                 route->served_data);
        values = route->served_data;
    }
    for (int64_t i = 0; i < route->serving.total; i++)
        for (int k = 0; k < width; k++)
            sums[(route->served[i] - route->own.first) * width + k] += values[i * width + k];
}

Status rows_fetch_together(Comm comm, const RowFetch *arrays, int array_count, const int64_t *rows,
                           int count) {
    SCOPED_ARENA(scratch);
    RowRoute *route;
    TRY(rows_route(comm, arrays->source.rows.total, fetched_row_bytes(arrays, array_count), rows,
                   count, &scratch, &route));
    route_fetch(route, arrays, array_count);
    return STATUS_OK;
}

Status rows_fetch(Comm comm, RowSource source, const int64_t *rows, int count, void *out) {
    return rows_fetch_together(comm, &(RowFetch){.source = source, .out = out}, 1, rows, count);
}

Status rows_deal(Comm comm, size_t item_bytes, const void *items, const int64_t *counts,
                 Arena *arena, void **received, int64_t *received_count) {
    SCOPED_ARENA(scratch);
    Runs going = runs_alloc(&scratch, comm), coming = runs_alloc(&scratch, comm);
    for (int rank = 0; rank < comm.size; rank++)
        going.total += counts[rank];
    TRY(comm_agree(comm, check_runs(&going, &scratch)));
    for (int rank = 0; rank < comm.size; rank++)
        going.counts[rank] = (int)counts[rank];
    runs_place(&going, comm);
    announce(comm, &going, &coming);
    *received = arena_alloc(arena, coming.total, item_bytes);
    TRY(comm_agree(comm, check_runs(&coming, arena)));
    exchange(comm, item_bytes, &going, items, &coming, *received);
    *received_count = coming.total;
    return STATUS_OK;
}

Status rows_scatter_add(Comm comm, int64_t total, int width, const int64_t *rows,
                        const int64_t *values, int count, int64_t *sums) {
    SCOPED_ARENA(scratch);
    RowRoute *route;
    TRY(rows_route(comm, total, width * sizeof *values, rows, count, &scratch, &route));
    route_scatter_add(route, width, values, sums);
    return STATUS_OK;
}

Status rows_gather(Comm comm, RowSource source, const int64_t *rows, int count, void *out) {
    if (comm.size == 1) {
        copy_listed(source, rows, count, source.row_bytes, out);
        return STATUS_OK;
    }
    SCOPED_ARENA(scratch);
    Runs runs = runs_alloc(&scratch, comm);
    int *slots = ARENA_ARRAY(&scratch, int, count);
    void *by_owner = arena_alloc(&scratch, count, source.row_bytes);
    TRY(comm_agree(comm, arena_status(&scratch)));
    sort_by_owner(comm, source.rows.total, rows, count, &runs, slots);
    expect_listed(source, rows, count);
    for (int i = 0; i < count; i++)
        if (range_holds(source.rows, rows[i]))
            source_copy_row(source, rows[i] - source.rows.first,
                            (char *)by_owner + slots[i] * source.row_bytes);
    gather_in_place(comm, source.row_bytes, &runs, by_owner);
    for (int i = 0; i < count; i++)
        copy_row(source.row_bytes, out, i, by_owner, slots[i]);
    return STATUS_OK;
}

Status rows_collect(Comm comm, RowSource source, const int64_t *rows, int count, void *out) {
    if (comm.size == 1)
        return rows_gather(comm, source, rows, count, out);
    int own = 0;
    for (int i = 0; i < count; i++)
        own += range_holds(source.rows, rows[i]);
    const bool is_root = comm.rank == 0;
    SCOPED_ARENA(scratch);
    Runs runs = runs_alloc(&scratch, comm);
    int *slots = ARENA_ARRAY(&scratch, int, is_root ? count : 0);
    char *by_owner = arena_alloc(&scratch, is_root ? count : own, source.row_bytes);
    TRY(comm_agree(comm, arena_status(&scratch)));
    expect_listed(source, rows, count);
    for (int i = 0, done = 0; i < count; i++)
        if (range_holds(source.rows, rows[i]))
            source_copy_row(source, rows[i] - source.rows.first,
                            by_owner + done++ * source.row_bytes);
    if (is_root)
        sort_by_owner(comm, source.rows.total, rows, count, &runs, slots);
    MPI_Datatype type = row_type(source.row_bytes);
    MPI_Gatherv(is_root ? MPI_IN_PLACE : by_owner, own, type, by_owner, runs.counts, runs.starts,
                type, 0, comm.mpi);
    MPI_Type_free(&type);
    comm_count_message(comm, count * (int64_t)source.row_bytes);
    for (int i = 0; i < count && is_root; i++)
        copy_row(source.row_bytes, out, i, by_owner, slots[i]);
    return STATUS_OK;
}

static RowRange overlap(RowRange a, RowRange b) {
    const int64_t first = max_i64(a.first, b.first);
    const int64_t end = min_i64(a.first + a.count, b.first + b.count);
    return (RowRange){a.total, first, max_i64(end - first, 0)};
}

Status rows_gather_range(Comm comm, RowSource source, int64_t first, int count, void *out) {
    SCOPED_ARENA(scratch);
    Runs runs = runs_alloc(&scratch, comm);
    TRY(comm_agree(comm, arena_status(&scratch)));
    const RowRange wanted = {source.rows.total, first, count}, mine = overlap(source.rows, wanted);
    for (int rank = 0; rank < comm.size; rank++)
        runs.counts[rank] =
            (int)overlap(range_of_part(wanted.total, rank, comm.size), wanted).count;
    runs_place(&runs, comm);
    // What is in memory goes in one piece.
    const int64_t piece = source.spool ? 1 : mine.count;
    for (int64_t row = mine.first; row < mine.first + mine.count; row += piece)
        memcpy((char *)out + (row - first) * source.row_bytes,
               source_row(source, row - source.rows.first), piece * source.row_bytes);
    gather_in_place(comm, source.row_bytes, &runs, out);
    return STATUS_OK;
}

// Sends to the rank that is `shift` above this one, and receives from the one as far below.
static void move_piece(Comm comm, int shift, RowSource from, RowRange sent, RowTarget to,
                       RowRange received) {
    const int64_t size = (int64_t)from.row_bytes, in_source = sent.first - from.rows.first,
                  in_target = received.first - to.rows.first;
    const void *in = sent.count == 0 ? NULL
                     : from.spool    ? spool_read(from.spool, in_source, sent.count)
                                     : source_row(from, in_source);
    void *out = received.count == 0 ? NULL
                : to.spool          ? spool_edit(to.spool, in_target, received.count)
                                    : (char *)to.data + in_target * size;
    comm_send_and_receive(comm, in, sent.count * size, (comm.rank + shift) % comm.size, out,
                          received.count * size, (comm.rank - shift + comm.size) % comm.size);
}

Status rows_move(Comm comm, RowSource from, RowTarget to) {
    typedef struct {
        RowRange from, to;
    } Layout;
    SCOPED_ARENA(scratch);
    Layout *layouts = ARENA_ARRAY(&scratch, Layout, comm.size);
    TRY(comm_agree(comm, arena_status(&scratch)));
    const Layout mine = {.from = from.rows, .to = to.rows};
    MPI_Allgather(&mine, sizeof mine, MPI_BYTE, layouts, sizeof mine, MPI_BYTE, comm.mpi);
    comm_count_message(comm, comm.size * (int64_t)sizeof mine);
    const int64_t piece = from.spool || to.spool ? MATRIX_MAX_ROWS : INT64_MAX / 4;
    for (int shift = 0; shift < comm.size; shift++) {
        const RowRange sent = overlap(from.rows, layouts[(comm.rank + shift) % comm.size].to);
        const RowRange received =
            overlap(layouts[(comm.rank - shift + comm.size) % comm.size].from, to.rows);
        for (int64_t done = 0; done < max_i64(sent.count, received.count); done += piece)
            move_piece(
                comm, shift, from,
                overlap(sent, (RowRange){.first = sent.first + done, .count = piece}), to,
                overlap(received, (RowRange){.first = received.first + done, .count = piece}));
    }
    return STATUS_OK;
}

Status rows_redistribute(Comm comm, size_t row_bytes, RowRange from, const void *in, RowRange to,
                         void *out) {
    return rows_move(comm, (RowSource){.rows = from, .row_bytes = row_bytes, .data = in},
                     (RowTarget){.rows = to, .data = out});
}

uint64_t rows_fingerprint(Comm comm, RowSource source) {
    uint64_t sum = 0;
    for (int64_t i = 0; i < source.rows.count; i++) {
        const char *row = source_row(source, i);
        uint64_t hash = mix_bits(source.rows.first + i + 1);
        for (size_t at = 0; at < source.row_bytes; at += sizeof hash) {
            uint64_t word = 0;
            memcpy(&word, row + at, min_i64(sizeof word, (int64_t)(source.row_bytes - at)));
            hash = mix_bits(hash ^ word);
        }
        sum += hash;
    }
    comm_reduce_all(comm, &sum, 1, MPI_UINT64_T, MPI_SUM);
    return sum;
}
