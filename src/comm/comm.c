#include "comm/comm.h"

#include "base/numbers.h"

#include <math.h>
#include <stdio.h>

static _Thread_local Traffic traffic;

// A collective takes log₂ P hops. The network is that of tests/bench/simgrid/cluster.xml.
double traffic_seconds(Traffic sent, int ranks) {
    const double seconds_a_hop = 2.5e-6, bytes_a_second = 1.25e9;
    return ranks == 1 ? 0
                      : (double)sent.messages * log2(ranks) * seconds_a_hop +
                            (double)sent.bytes / bytes_a_second;
}

Traffic comm_traffic(void) {
    return traffic;
}

void comm_count_message(Comm comm, int64_t bytes) {
    if (comm.size > 1) {
        traffic.messages++;
        traffic.bytes += bytes;
    }
}

static int free_with_mpi(MPI_Comm self, int key, void *own, void *unused) {
    (void)self, (void)key, (void)unused;
    return MPI_Comm_free(own);
}

// No MPI call's result is checked, so a failure must end the job, whatever handler the caller has
// given to MPI_COMM_SELF.
static MPI_Comm own_comm_self(void) {
    static MPI_Comm own;
    static bool is_made;
    if (!is_made && MPI_Comm_dup(MPI_COMM_SELF, &own) == MPI_SUCCESS) {
        MPI_Comm_set_errhandler(own, MPI_ERRORS_ARE_FATAL);
        // MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF.
        int key;
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_with_mpi, &key, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, &own);
        MPI_Comm_free_keyval(&key);
        is_made = true;
    }
    return is_made ? own : MPI_COMM_SELF;
}

Comm comm_wrap(MPI_Comm mpi) {
    Comm comm = {.mpi = mpi == MPI_COMM_SELF ? own_comm_self() : mpi};
    MPI_Comm_rank(mpi, &comm.rank);
    MPI_Comm_size(mpi, &comm.size);
    return comm;
}

Comm comm_split(Comm comm, int colour) {
    MPI_Comm part;
    MPI_Comm_split(comm.mpi, colour, comm.rank, &part);
    return comm_wrap(part);
}

void comm_free(Comm *comm) {
    if (comm->mpi != MPI_COMM_NULL)
        MPI_Comm_free(&comm->mpi);
}

Status comm_first_failure(Comm comm, Status status) {
    int first_failed = status == STATUS_OK ? comm.size : comm.rank;
    comm_reduce_all(comm, &first_failed, 1, MPI_INT, MPI_MIN);
    if (first_failed == comm.size)
        return STATUS_OK;
    struct {
        Status status;
        char message[ERROR_MESSAGE_SIZE];
    } failure = {status, ""};
    snprintf(failure.message, sizeof failure.message, "%s", error_message());
    comm_broadcast(comm, &failure, sizeof failure, first_failed);
    error_format("%s", failure.message);
    return failure.status;
}

void comm_reduce_all(Comm comm, void *values, int64_t count, MPI_Datatype type, MPI_Op operation) {
    if (comm.size == 1)
        return;
    int size = 1;
    MPI_Type_size(type, &size);
    for (int64_t done = 0; done < count; done += COMM_PIECE_BYTES / size) {
        const int piece = (int)min_i64(count - done, COMM_PIECE_BYTES / size);
        MPI_Allreduce(MPI_IN_PLACE, (char *)values + done * size, piece, type, operation, comm.mpi);
        comm_count_message(comm, (int64_t)piece * size);
    }
}

void comm_merge_all(Comm comm, void *records, int64_t count, int bytes, MPI_User_function *merge) {
    if (comm.size == 1)
        return;
    MPI_Datatype type;
    MPI_Op operation;
    MPI_Type_contiguous(bytes, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    MPI_Op_create(merge, 1, &operation);
    comm_reduce_all(comm, records, count, type, operation);
    MPI_Op_free(&operation);
    MPI_Type_free(&type);
}

void comm_broadcast(Comm comm, void *data, int64_t bytes, int root) {
    for (int64_t done = 0; done < bytes && comm.size > 1; done += COMM_PIECE_BYTES) {
        const int piece = (int)min_i64(bytes - done, COMM_PIECE_BYTES);
        MPI_Bcast((char *)data + done, piece, MPI_BYTE, root, comm.mpi);
        comm_count_message(comm, piece);
    }
}

Status comm_broadcast_bytes(Comm comm, int root, Arena *arena, char **data, int64_t *size) {
    comm_broadcast(comm, size, sizeof *size, root);
    if (comm.rank != root)
        *data = ARENA_ARRAY(arena, char, *size + 1);
    TRY(comm_agree(comm, arena_status(arena)));
    comm_broadcast(comm, *data, *size, root);
    return STATUS_OK;
}

void comm_send_and_receive(Comm comm, const void *sent, int64_t sent_bytes, int destination,
                           void *received, int64_t received_bytes, int origin) {
    for (int64_t done = 0; done < max_i64(sent_bytes, received_bytes); done += COMM_PIECE_BYTES) {
        const int out = (int)max_i64(min_i64(sent_bytes - done, COMM_PIECE_BYTES), 0);
        const int in = (int)max_i64(min_i64(received_bytes - done, COMM_PIECE_BYTES), 0);
        MPI_Sendrecv(out ? (const char *)sent + done : NULL, out, MPI_BYTE,
                     out ? destination : MPI_PROC_NULL, 0, in ? (char *)received + done : NULL, in,
                     MPI_BYTE, in ? origin : MPI_PROC_NULL, 0, comm.mpi, MPI_STATUS_IGNORE);
        if (destination != comm.rank)
            comm_count_message(comm, max_i64(out, in));
    }
}

void comm_sum_exact(Comm comm, ExactSum *sums, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        exact_sum_carry(&sums[i]);
    comm_reduce_all(comm, sums, count * (EXACT_SUM_LIMBS + 1), MPI_INT64_T, MPI_SUM);
}

int64_t comm_sum_i64(Comm comm, int64_t value) {
    comm_reduce_all(comm, &value, 1, MPI_INT64_T, MPI_SUM);
    return value;
}

double comm_sum(Comm comm, double value) {
    comm_reduce_all(comm, &value, 1, MPI_DOUBLE, MPI_SUM);
    return value;
}

double comm_min(Comm comm, double value) {
    return -comm_max(comm, -value);
}

double comm_max(Comm comm, double value) {
    comm_reduce_all(comm, &value, 1, MPI_DOUBLE, MPI_MAX);
    return value;
}

double comm_largest(Comm comm, const double *values, int64_t count) {
    double largest = 0;
    for (int64_t i = 0; values && i < count; i++)
        largest = values[i] > largest ? values[i] : largest;
    return comm_max(comm, largest);
}

bool comm_any(Comm comm, bool condition) {
    return comm_sum_i64(comm, condition) > 0;
}

int64_t comm_sum_below(Comm comm, int64_t value) {
    int64_t through_here = 0;
    MPI_Scan(&value, &through_here, 1, MPI_INT64_T, MPI_SUM, comm.mpi);
    comm_count_message(comm, sizeof value);
    return through_here - value;
}
