#include "comm/memory.h"

#include "base/text.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

// Copies what follows `label` on the first line of a file that starts with it.
static bool read_labelled(const char *path, const char *label, char *out, size_t size) {
    FILE *file = fopen(path, "r");
    char line[PATH_MAX];
    bool found = false;
    while (file && !found && fgets(line, sizeof line, file))
        found = strncmp(line, label, strlen(label)) == 0;
    if (file)
        fclose(file);
    if (found) {
        line[strcspn(line, "\n")] = '\0';
        snprintf(out, size, "%s", line + strlen(label));
    }
    return found;
}

static double read_number(const char *path, const char *label, double fallback) {
    char text[PATH_MAX], *end = NULL;
    if (!read_labelled(path, label, text, sizeof text))
        return fallback;
    const double number = strtod(text, &end);
    return end == text ? fallback : number;
}

// Schedulers and containers set the limit on some ancestor of this process's group.
static double left_in_control_group(void) {
    char group[PATH_MAX], path[PATH_MAX + 64];
    double left = INFINITY;
    for (bool more = read_labelled("/proc/self/cgroup", "0::", group, sizeof group); more;) {
        snprintf(path, sizeof path, "/sys/fs/cgroup%s/memory.max", group);
        const double limit = read_number(path, "", INFINITY);
        snprintf(path, sizeof path, "/sys/fs/cgroup%s/memory.stat", group);
        left = fmin(left, limit - read_number(path, "anon ", 0));
        char *last_slash = strrchr(group, '/');
        more = last_slash != NULL;
        if (more)
            *last_slash = '\0';
    }
    return left;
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
    const double left_on_node = fmin(1024 * read_number("/proc/meminfo", "MemAvailable:", INFINITY),
                                     left_in_control_group());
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
