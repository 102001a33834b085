// The array is cut into stretches as they are offered, and each stretch into a part for each rank.
// Of the parts of the next ranks, round a circle, a rank keeps the nearest quarter. It hands the
// other quarters at once to the ranks at which they begin, so most terms travel during the work.
// What it keeps of all stretches is then packed and halved in the same way until only its own part
// is left. The way back shares the sums.
//
// MPI_Iallreduce moves only while it is polled, and does not promise all ranks the same bits.
#include "comm/early_sum.h"

#include "base/isa.h"
#include "base/numbers.h"

#include <string.h>

enum {
    WAYS = 4,
    MAX_EARLY_STRETCHES = 8,
    MAX_STRETCHES = MAX_EARLY_STRETCHES + 1,
    MIN_EARLY_VALUES = 8192, // fewer take less time than their messages
    PIECE_VALUES = COMM_PIECE_BYTES / sizeof(float),
    SUM_TAG = 2
};

typedef struct {
    float *values, *inbox;
    int64_t count;
} Stretch;

struct EarlySum {
    Comm comm;
    Isa isa;
    int kept; // parts, after the first round
    int64_t count, offered;
    float *inbox;
    float *packed; // part after part, from this rank's on, each of all stretches
    Stretch stretches[MAX_STRETCHES];
    MPI_Request *requests;
    int stretch_count, request_count;
};

// The parts of consecutive ranks lie in two runs if they go round the end.
typedef struct {
    float *values[2];
    int64_t counts[2];
} Arc;

EarlySum *early_sum_create(Comm comm, Arena *arena, int64_t count) {
    // A send and a receive for each peer, in two runs, and the further pieces of long ones.
    const int requests = MAX_STRETCHES * (WAYS - 1) * 4 + 2 * (int)divide_up(count, PIECE_VALUES);
    const int kept = (int)divide_up(comm.size, WAYS);
    const int64_t inbox = comm.size > 1 ? count + (int64_t)MAX_STRETCHES * WAYS : 0;
    const int64_t packed = kept > 1 ? count * kept / comm.size + MAX_STRETCHES : 0;
    const EarlySum made = {.comm = comm,
                           .isa = isa_chosen(),
                           .kept = kept,
                           .count = count,
                           .inbox = ARENA_ARRAY(arena, float, inbox),
                           .packed = ARENA_ARRAY(arena, float, packed),
                           .requests = ARENA_ARRAY(arena, MPI_Request, requests)};
    EarlySum *sum = ARENA_ARRAY(arena, EarlySum, 1);
    if (sum)
        *sum = made;
    return sum;
}

static int rank_ahead(Comm comm, int shift) {
    return (comm.rank + shift + comm.size) % comm.size;
}

// The parts of so many ranks, from the one that is `shift` ahead.
static Arc arc_of(Comm comm, Stretch stretch, int shift, int parts) {
    const int64_t first = rank_ahead(comm, shift), end = first + parts;
    const int64_t start = stretch.count * first / comm.size;
    return (Arc){{stretch.values + start, stretch.values},
                 {stretch.count * min_i64(end, comm.size) / comm.size - start,
                  stretch.count * max_i64(end - comm.size, 0) / comm.size}};
}

// Between two ranks that are so far apart. The last quarter may be short.
static int parts_handed(const EarlySum *sum, int distance) {
    return (int)min_i64(sum->kept, sum->comm.size - distance);
}

// The same lengths, at the next free place of an inbox.
static Arc in_inbox(Arc arc, float **next) {
    for (int run = 0; run < 2; run++) {
        arc.values[run] = *next;
        *next += arc.counts[run];
    }
    return arc;
}

static void post(EarlySum *sum, Arc arc, int shift, bool is_sent) {
    const int peer = rank_ahead(sum->comm, shift);
    for (int run = 0; run < 2; run++) {
        for (int64_t done = 0; done < arc.counts[run]; done += PIECE_VALUES) {
            float *values = arc.values[run] + done;
            const int count = (int)min_i64(arc.counts[run] - done, PIECE_VALUES);
            MPI_Request *request = &sum->requests[sum->request_count++];
            if (is_sent)
                MPI_Isend(values, count, MPI_FLOAT, peer, SUM_TAG, sum->comm.mpi, request);
            else
                MPI_Irecv(values, count, MPI_FLOAT, peer, SUM_TAG, sum->comm.mpi, request);
        }
    }
}

static void wait_for_all(EarlySum *sum) {
    MPI_Waitall(sum->request_count, sum->requests, MPI_STATUSES_IGNORE);
    sum->request_count = 0;
}

// What comes to its inbox is at most a stretch's length, and one more value from each peer.
static void hand_on(EarlySum *sum, float *values, int64_t first) {
    Stretch *stretch = &sum->stretches[sum->stretch_count];
    stretch->values = values + first;
    stretch->count = sum->count - sum->offered - first;
    float *next = stretch->inbox = sum->inbox + sum->offered + (int64_t)sum->stretch_count * WAYS;
    sum->offered += stretch->count;
    sum->stretch_count++;
    for (int distance = sum->kept; distance < sum->comm.size; distance += sum->kept) {
        const int parts = parts_handed(sum, distance);
        post(sum, in_inbox(arc_of(sum->comm, *stretch, 0, parts), &next), -distance, false);
        post(sum, arc_of(sum->comm, *stretch, distance, parts), distance, true);
    }
}

ISA_BODY void add(const float *terms, int64_t count, float *sums) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        sums[i] += terms[i];
}

ISA_VARIANTS(add, (const float *terms, int64_t count, float *sums), (terms, count, sums))

static void add_inbox(const EarlySum *sum, Stretch stretch) {
    float *next = stretch.inbox;
    for (int distance = sum->kept; distance < sum->comm.size; distance += sum->kept) {
        const Arc own = arc_of(sum->comm, stretch, 0, parts_handed(sum, distance));
        const Arc came = in_inbox(own, &next);
        for (int run = 0; run < 2; run++)
            ISA_VARIANT(sum->isa, add)(came.values[run], own.counts[run], own.values[run]);
    }
}

static void hand_back(EarlySum *sum, Stretch stretch) {
    for (int distance = sum->kept; distance < sum->comm.size; distance += sum->kept) {
        const int parts = parts_handed(sum, distance);
        post(sum, arc_of(sum->comm, stretch, distance, parts), distance, false);
        post(sum, arc_of(sum->comm, stretch, 0, parts), -distance, true);
    }
}

static void move_packed(const EarlySum *sum, bool packs) {
    float *packed = sum->packed;
    for (int part = 0; part < sum->kept; part++) {
        for (int s = 0; s < sum->stretch_count; s++) {
            const Arc arc = arc_of(sum->comm, sum->stretches[s], part, 1);
            memcpy(packs ? packed : arc.values[0], packs ? arc.values[0] : packed,
                   arc.counts[0] * sizeof *packed);
            packed += arc.counts[0];
        }
    }
}

// The values in the first so many packed parts.
static int64_t packed_count(const EarlySum *sum, int parts) {
    int64_t count = 0;
    for (int s = 0; s < sum->stretch_count; s++) {
        const Arc arc = arc_of(sum->comm, sum->stretches[s], 0, parts);
        count += arc.counts[0] + arc.counts[1];
    }
    return count;
}

// Sends to the rank that is `shift` ahead, and receives from the one as far behind.
static void exchange(Comm comm, int shift, const float *going, int64_t going_count, float *coming,
                     int64_t coming_count) {
    for (int64_t done = 0; done < max_i64(going_count, coming_count); done += PIECE_VALUES) {
        const int out = (int)max_i64(min_i64(going_count - done, PIECE_VALUES), 0);
        const int in = (int)max_i64(min_i64(coming_count - done, PIECE_VALUES), 0);
        MPI_Sendrecv(
            going + (out ? done : 0), out, MPI_FLOAT, out ? rank_ahead(comm, shift) : MPI_PROC_NULL,
            SUM_TAG, coming + (in ? done : 0), in, MPI_FLOAT,
            in ? rank_ahead(comm, -shift) : MPI_PROC_NULL, SUM_TAG, comm.mpi, MPI_STATUS_IGNORE);
    }
}

// NOLINTNEXTLINE(misc-no-recursion): each call has half the parts
static void sum_packed(const EarlySum *sum, int held) {
    const int half = (held + 1) / 2;
    const int64_t near = packed_count(sum, held - half), far_at = packed_count(sum, half),
                  far = packed_count(sum, held) - far_at;
    exchange(sum->comm, half, sum->packed + far_at, far, sum->inbox, near);
    ISA_VARIANT(sum->isa, add)(sum->inbox, near, sum->packed);
    if (half > 1)
        sum_packed(sum, half);
    exchange(sum->comm, -half, sum->packed, near, sum->packed + far_at, far);
}

void early_sum_offer(EarlySum *sum, float *values, int64_t first) {
    const int64_t least = max_i64(divide_up(sum->count, MAX_EARLY_STRETCHES), MIN_EARLY_VALUES);
    if (sum->comm.size > 1 && sum->count - sum->offered - first >= least)
        hand_on(sum, values, first);
}

void early_sum_finish(EarlySum *sum, float *values) {
    if (sum->comm.size == 1)
        return;
    hand_on(sum, values, 0);
    wait_for_all(sum);
    for (int s = 0; s < sum->stretch_count; s++)
        add_inbox(sum, sum->stretches[s]);
    if (sum->kept > 1) {
        move_packed(sum, true);
        sum_packed(sum, sum->kept);
        move_packed(sum, false);
    }
    for (int s = 0; s < sum->stretch_count; s++)
        hand_back(sum, sum->stretches[s]);
    wait_for_all(sum);
    sum->offered = sum->stretch_count = 0;
    comm_count_message(sum->comm, sum->count * (int64_t)sizeof(float));
}
