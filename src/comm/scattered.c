#include "comm/scattered.h"

#include "comm/runs.h"

// A disk gives a page at a time, and copying one costs about as much as a call to the system.
enum { NEAR_BYTES = 4096, DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

// It travels as a global row and the rank that asks. Its owner makes of those its own row and the
// place of the answer.
typedef struct {
    int64_t row, tag;
} Wish;

// A radix sort. The result is in one of the two arrays.
static const Wish *sort_by_row(Wish *wishes, Wish *spare, int64_t count, int64_t rows) {
    for (int shift = 0; rows >> shift > 0; shift += DIGIT_BITS) {
        int64_t starts[DIGITS + 1] = {0};
        for (int64_t i = 0; i < count; i++)
            starts[(wishes[i].row >> shift) % DIGITS + 1]++;
        for (int digit = 0; digit < DIGITS; digit++)
            starts[digit + 1] += starts[digit];
        for (int64_t i = 0; i < count; i++)
            spare[starts[(wishes[i].row >> shift) % DIGITS]++] = wishes[i];
        Wish *const sorted = spare;
        spare = wishes, wishes = sorted;
    }
    return wishes;
}

// Past the last wish that is read together with `first`.
static const Wish *end_of_read(size_t row_bytes, const Wish *first, const Wish *end) {
    const Wish *next = first + 1;
    while (next < end && (next->row - next[-1].row) * row_bytes <= NEAR_BYTES &&
           next->row - first->row < MATRIX_MAX_ROWS)
        next++;
    return next;
}

static void sweep(RowSource source, const Wish *wishes, int64_t count, size_t stride, char *out) {
    const Wish *const end = wishes + count;
    for (const Wish *at = wishes; at < end && source.spool;
         at = end_of_read(source.row_bytes, at, end))
        spool_expect(source.spool, at->row);
    for (const Wish *at = wishes; at < end;) {
        const Wish *const stop = source.spool ? end_of_read(source.row_bytes, at, end) : end;
        const int64_t first = at->row;
        const char *rows = source.spool ? spool_read(source.spool, first, stop[-1].row - first + 1)
                                        : source_row(source, first);
        for (; at < stop; at++)
            copy_row(source.row_bytes, out + at->tag * stride, 0, rows, at->row - first);
    }
}

// Gives the answers in the order of the wishes, and how many are for each rank.
static Status answer(Comm comm, const RowFetch *arrays, int array_count, Wish *wishes,
                     int64_t count, Arena *arena, int64_t **counts, char **answers) {
    const size_t stride = fetched_row_bytes(arrays, array_count);
    Wish *spare = ARENA_ARRAY(arena, Wish, count);
    *counts = ARENA_ARRAY(arena, int64_t, comm.size);
    char *packed = *answers = arena_alloc(arena, count, stride);
    TRY(comm_agree(comm, arena_status(arena)));
    for (int64_t i = 0; i < count; i++) {
        (*counts)[wishes[i].tag]++;
        wishes[i] = (Wish){wishes[i].row - arrays->source.rows.first, i};
    }
    const Wish *sorted = sort_by_row(wishes, spare, count, arrays->source.rows.count);
    for (const RowFetch *a = arrays; a < arrays + array_count; packed += a++->source.row_bytes)
        if (a->source.row_bytes > 0)
            sweep(a->source, sorted, count, stride, packed);
    return STATUS_OK;
}

Status rows_fetch_scattered(Comm comm, const RowFetch *arrays, int array_count, const int64_t *rows,
                            int count) {
    const int64_t total = arrays->source.rows.total;
    const size_t stride = fetched_row_bytes(arrays, array_count);
    SCOPED_ARENA(scratch);
    Runs runs = runs_alloc(&scratch, comm);
    int *slots = ARENA_ARRAY(&scratch, int, count);
    Wish *own = ARENA_ARRAY(&scratch, Wish, count);
    int64_t *counts = ARENA_ARRAY(&scratch, int64_t, comm.size), arrived;
    TRY(comm_agree(comm, arena_status(&scratch)));
    sort_by_owner(comm, total, rows, count, &runs, slots);
    for (int i = 0; i < count; i++)
        own[slots[i]] = (Wish){rows[i], comm.rank};
    for (int rank = 0; rank < comm.size; rank++)
        counts[rank] = runs.counts[rank];

    void *wishes, *fetched;
    char *answers;
    TRY(rows_deal(comm, sizeof *own, own, counts, &scratch, &wishes, &arrived));
    TRY(answer(comm, arrays, array_count, wishes, arrived, &scratch, &counts, &answers));
    TRY(rows_deal(comm, stride, answers, counts, &scratch, &fetched, &arrived));
    const char *packed = fetched;
    for (const RowFetch *a = arrays; a < arrays + array_count; packed += a++->source.row_bytes)
        for (int i = 0; i < count && a->source.row_bytes > 0; i++)
            copy_row(a->source.row_bytes, a->out, i, packed + slots[i] * stride, 0);
    return STATUS_OK;
}
