#include "comm/node.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

double node_read_number(const char *path, const char *label, double fallback) {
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

static bool find_group(const char *root, const char *controller, char group[PATH_MAX]) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/proc/self/cgroup", root);
    return read_labelled(path, controller, group, PATH_MAX);
}

// Schedulers and containers set their limits on some ancestor of this process's group.
static bool go_to_parent(char *group) {
    char *last_slash = strrchr(group, '/');
    if (last_slash)
        *last_slash = '\0';
    return last_slash;
}

static double left_in_hierarchy(const char *root, Hierarchy hierarchy) {
    char group[PATH_MAX], path[2 * PATH_MAX];
    double left = INFINITY;
    for (bool more = find_group(root, hierarchy.controller, group); more;
         more = go_to_parent(group)) {
        snprintf(path, sizeof path, "%s%s%s/%s", root, hierarchy.folder, group,
                 hierarchy.limit_file);
        const double limit = node_read_number(path, "", INFINITY);
        snprintf(path, sizeof path, "%s%s%s/memory.stat", root, hierarchy.folder, group);
        left = fmin(left, limit - node_read_number(path, hierarchy.own_label, 0) -
                              node_read_number(path, hierarchy.shared_label, 0));
    }
    return left;
}

double node_memory_left(const char *root) {
    static const Hierarchy first = {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes",
                                    "total_rss ", "total_shmem "};
    static const Hierarchy second = {"::", "/sys/fs/cgroup", "memory.max", "anon ", "shmem "};
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/proc/meminfo", root);
    return fmin(1024 * node_read_number(path, "MemAvailable:", INFINITY),
                fmin(left_in_hierarchy(root, first), left_in_hierarchy(root, second)));
}

double node_cpu_quota(const char *root) {
    char group[PATH_MAX], path[2 * PATH_MAX], text[64];
    double cores = INFINITY;
    for (bool more = find_group(root, "::", group); more; more = go_to_parent(group)) {
        snprintf(path, sizeof path, "%s/sys/fs/cgroup%s/cpu.max", root, group);
        char *period = text;
        const double quota = read_labelled(path, "", text, sizeof text) ? strtod(text, &period) : 0;
        cores = quota > 0 ? fmin(cores, quota / strtod(period, NULL)) : cores;
    }
    for (bool more = find_group(root, ":cpu,cpuacct:", group) || find_group(root, ":cpu:", group);
         more; more = go_to_parent(group)) {
        snprintf(path, sizeof path, "%s/sys/fs/cgroup/cpu%s/cpu.cfs_quota_us", root, group);
        const double quota = node_read_number(path, "", 0);
        snprintf(path, sizeof path, "%s/sys/fs/cgroup/cpu%s/cpu.cfs_period_us", root, group);
        cores = quota > 0 ? fmin(cores, quota / node_read_number(path, "", 0)) : cores;
    }
    return cores;
}

int node_cores(void) {
    cpu_set_t allowed;
    const long cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                           ? CPU_COUNT(&allowed)
                           : sysconf(_SC_NPROCESSORS_ONLN);
    return (int)fmax(1, fmin((double)cores, ceil(node_cpu_quota(""))));
}
