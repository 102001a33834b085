#include "comm/memory.h"

#include "base/text.h"

#include <limits.h>
#include <math.h>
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

// Where one version of control groups keeps a group's limit, and what it cannot reclaim.
typedef struct {
    const char *controller, *folder, *limit_file, *used_label;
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
        left = fmin(left, limit - read_number(path, hierarchy.used_label, 0));
        char *last_slash = strrchr(group, '/');
        more = last_slash != NULL;
        if (more)
            *last_slash = '\0';
    }
    return left;
}

double memory_left_on_node(const char *root) {
    static const Hierarchy first = {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes",
                                    "total_rss "};
    static const Hierarchy second = {"::", "/sys/fs/cgroup", "memory.max", "anon "};
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/proc/meminfo", root);
    return fmin(1024 * read_number(path, "MemAvailable:", INFINITY),
                fmin(left_in_hierarchy(root, first), left_in_hierarchy(root, second)));
}

static double left_in_address_space(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return INFINITY;
    return (double)limit.rlim_cur - 1024 * read_number("/proc/self/status", "VmSize:", 0);
}

static Status check_fits(double needed, double left, const char *what, const char *holder) {
    if (needed <= left)
        return STATUS_OK;
    return FAIL("not enough memory: %s needs %s on one %s, which has %s free; spread the job over "
                "more nodes, or make it smaller",
                what, text_bytes(needed).text, holder, text_bytes(fmax(left, 0)).text);
}

Status memory_check(Comm comm, double bytes_on_this_rank, const char *what) {
    // Measured before the ranks meet, so that none has begun to allocate.
    const double left_on_node = memory_left_on_node("");
    MPI_Comm node;
    MPI_Comm_split_type(comm.mpi, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    const double bytes_on_node = comm_sum(comm_wrap(node), bytes_on_this_rank);
    MPI_Comm_free(&node);
    Status status = check_fits(bytes_on_node, left_on_node, what, "node");
    if (status == STATUS_OK)
        status = check_fits(bytes_on_this_rank, left_in_address_space(), what, "rank");
    return comm_agree(comm, status);
}

double memory_peak_bytes(void) {
    // Unlike getrusage, this does not inherit the peak of the process that forked us.
    return 1024 * read_number("/proc/self/status", "VmHWM:", 0);
}
