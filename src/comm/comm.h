// The ranks of a job and the collectives they share. Every rank calls each function here, also
// one that holds no rows. Counts are 64-bit: long messages are split.
#pragma once

#include "base/arena.h"
#include "base/exact_sum.h"

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>

// Borrows the communicator.
typedef struct {
    MPI_Comm mpi;
    int rank, size;
} Comm;

Comm comm_wrap(MPI_Comm mpi);

// The ranks of this colour, in their order. The second frees it, unless it is MPI_COMM_NULL.
Comm comm_split(Comm comm, int colour);
void comm_free(Comm *comm);

// The status and message of the lowest rank that failed, on every rank.
Status comm_first_failure(Comm comm, Status status);

// The same, in a form which shows the analyser that a rank's own failure is never lost. It must
// follow each step that can fail on one rank alone. A function documented as collective returns an
// agreed status.
static inline Status comm_agree(Comm comm, Status status) {
    const Status first = comm_first_failure(comm, status);
    return first == STATUS_OK ? status : first;
}

// In place.
void comm_reduce_all(Comm comm, void *values, int64_t count, MPI_Datatype type, MPI_Op operation);
void comm_broadcast(Comm comm, void *data, int64_t bytes, int root);
void comm_sum_exact(Comm comm, ExactSum *sums, int64_t count);

// An allreduce of records of so many bytes each, by a merge that commutes.
void comm_merge_all(Comm comm, void *records, int64_t count, int bytes, MPI_User_function *merge);

// Shares bytes of which only `root` knows the size. The other ranks get that size, and
// a copy in the arena that is followed by a zero.
Status comm_broadcast_bytes(Comm comm, int root, Arena *arena, char **data, int64_t *size);

// Both ends of each message must know its size.
void comm_send_and_receive(Comm comm, const void *sent, int64_t sent_bytes, int destination,
                           void *received, int64_t received_bytes, int origin);

int64_t comm_sum_i64(Comm comm, int64_t value);
double comm_sum(Comm comm, double value);
double comm_min(Comm comm, double value);
double comm_max(Comm comm, double value);
double comm_largest(Comm comm, const double *values, int64_t count); // at least 0; may be NULL
bool comm_any(Comm comm, bool condition);

// The sum of `value` over the lower ranks.
int64_t comm_sum_below(Comm comm, int64_t value);

// This process's traffic so far. A collective counts as one message, with the payload that this
// rank hands in or takes out, whichever is larger. Nothing is counted on a lone rank.
typedef struct {
    int64_t messages, bytes;
} Traffic;

// For forecasts: its time on an ordinary cluster network, which is assumed and not measured.
double traffic_seconds(Traffic sent, int ranks);

Traffic comm_traffic(void);
void comm_count_message(Comm comm, int64_t bytes); // local

// Messages are cut at this size, well inside the range of MPI's int counts.
enum { COMM_PIECE_BYTES = 1 << 28 };
