#include "comm/memory.h"

#include "base/headroom.h"
#include "base/text.h"

#include <cblas.h>
#include <limits.h>
#include <malloc.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

// Copies what follows `label` on the first line of a file that starts with it, after any number.
static bool read_labelled(const char *path, const char *label, char *out, size_t size) {
    FILE *file = fopen(path, "r");
    char line[PATH_MAX];
    const char *found = NULL;
    while (file && !found && fgets(line, sizeof line, file)) {
        const char *start = line + (*label ? strspn(line, "0123456789") : 0);
        found = strncmp(start, label, strlen(label)) == 0 ? start + strlen(label) : NULL;
    }
    if (file)
        fclose(file);
    if (found)
        snprintf(out, size, "%.*s", (int)strcspn(found, "\n"), found);
    return found;
}

static double read_number(const char *path, const char *label, double fallback) {
    char text[PATH_MAX], *end = NULL;
    if (!read_labelled(path, label, text, sizeof text))
        return fallback;
    const double number = strtod(text, &end);
    return end == text ? fallback : number;
}

// Where one version of control groups keeps a group's limit, and what it cannot reclaim: the
// processes' own memory, and tmpfs and shared memory, which it files among the page cache.
typedef struct {
    const char *controller, *folder, *limit_file, *own_label, *shared_label;
} Hierarchy;

// Schedulers and containers set the limit on some ancestor of this process's group.
static double left_in_hierarchy(const char *root, Hierarchy hierarchy) {
    char group[PATH_MAX], path[2 * PATH_MAX];
    double left = INFINITY;
    snprintf(path, sizeof path, "%s/proc/self/cgroup", root);
    for (bool more = read_labelled(path, hierarchy.controller, group, sizeof group); more;) {
        snprintf(path, sizeof path, "%s%s%s/%s", root, hierarchy.folder, group,
                 hierarchy.limit_file);
        const double limit = read_number(path, "", INFINITY);
        snprintf(path, sizeof path, "%s%s%s/memory.stat", root, hierarchy.folder, group);
        left = fmin(left, limit - read_number(path, hierarchy.own_label, 0) -
                              read_number(path, hierarchy.shared_label, 0));
        char *last_slash = strrchr(group, '/');
        more = last_slash != NULL;
        if (more)
            *last_slash = '\0';
    }
    return left;
}

double memory_left_on_node(const char *root) {
    static const Hierarchy first = {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes",
                                    "total_rss ", "total_shmem "};
    static const Hierarchy second = {"::", "/sys/fs/cgroup", "memory.max", "anon ", "shmem "};
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/proc/meminfo", root);
    return fmin(1024 * read_number(path, "MemAvailable:", INFINITY),
                fmin(left_in_hierarchy(root, first), left_in_hierarchy(root, second)));
}

static double left_in_address_space(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return INFINITY;
    const double used = 1024 * read_number("/proc/self/status", "VmSize:", 0);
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
    const double left_on_node = memory_left_on_node("");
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
    return 1024 * read_number("/proc/self/status", "VmRSS:", 0);
}

double memory_peak_bytes(void) {
    // Unlike getrusage, this does not inherit the peak of the process that forked us.
    return 1024 * read_number("/proc/self/status", "VmHWM:", 0);
}
