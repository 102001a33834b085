#include "comm/memory.h"

#include "base/headroom.h"
#include "base/text.h"
#include "comm/node.h"

#include <cblas.h>
#include <malloc.h>
#include <math.h>
#include <stdatomic.h>
#include <sys/resource.h>

static double left_in_address_space(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return INFINITY;
    const double used = 1024 * node_read_number("/proc/self/status", "VmSize:", 0);
    return (double)limit.rlim_cur - used - HEADROOM_BYTES;
}

static Status check_fits(double needed, double left, const char *what, const char *holder,
                         const char *remedy) {
    if (needed <= left)
        return STATUS_OK;
    return FAIL(
        "not enough memory: %s needs %s on one %s, which has %s free; %s, or make the job smaller",
        what, text_bytes(needed).text, holder, text_bytes(fmax(left, 0)).text, remedy);
}

Status memory_check(Comm comm, double bytes_on_this_rank, const char *what) {
    // Measured before the ranks meet, so that none has begun to allocate.
    const double left_on_node = node_memory_left("");
    MPI_Comm node;
    MPI_Comm_split_type(comm.mpi, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    const double bytes_on_node = comm_sum(comm_wrap(node), bytes_on_this_rank);
    MPI_Comm_free(&node);
    Status status = check_fits(bytes_on_node, left_on_node, what, "node", "use more nodes");
    if (status == STATUS_OK)
        status = check_fits(bytes_on_this_rank, left_in_address_space(), what, "rank",
                            "raise its limit (ulimit -v), use more ranks");
    return comm_agree(comm, status);
}

Status memory_reserve_blas(void) {
#ifdef OPENBLAS_VERSION
    enum { BUFFER_BYTES = 128 << 20 }; // on x86-64; other CPUs have less
    static atomic_bool is_reserved;
    if (is_reserved)
        return STATUS_OK;
    if (!can_map(BUFFER_BYTES + HEADROOM_BYTES))
        return FAIL(
            "not enough memory: OpenBLAS needs %s more of address space on each rank; raise "
            "the limit (ulimit -v)",
            text_bytes(BUFFER_BYTES + HEADROOM_BYTES).text);
    // Even the smallest solve takes the buffer, and OpenBLAS keeps it.
    double one = 1, solution = 1;
    cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, 1, 1, 1, &one, 1,
                &solution, 1);
    is_reserved = true;
#endif
    return STATUS_OK;
}

double memory_held_bytes(void) {
#ifdef __GLIBC__
    malloc_trim(0); // what was freed will be used again
#endif
    return 1024 * node_read_number("/proc/self/status", "VmRSS:", 0);
}

double memory_peak_bytes(void) {
    // Unlike getrusage, this does not inherit the peak of the process that forked us.
    return 1024 * node_read_number("/proc/self/status", "VmHWM:", 0);
}
