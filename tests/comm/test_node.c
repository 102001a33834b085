// The memory and the cores that a job may use, from made-up copies of /proc and /sys.
#include "comm/node.h"

#include "support/parallel.h"

#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static void put_file(const char *root, const char *name, const char *text) {
    char path[256];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root) + 1; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

START_TEST(the_tightest_limit_of_either_version_of_control_groups_counts) {
    char root[] = "/tmp/mmd_dist_memory_XXXXXX";
    ck_assert_ptr_nonnull(mkdtemp(root));
    put_file(root, "proc/meminfo", "MemTotal: 64 kB\nMemAvailable:     10 kB\n");
    put_file(root, "proc/self/cgroup", "12:cpuset:/other\n11:memory:/job/step\n0::/job/step\n");
    ck_assert_double_eq(node_memory_left(root), 10240);

    put_file(root, "sys/fs/cgroup/job/step/memory.max", "max\n");
    put_file(root, "sys/fs/cgroup/job/memory.max", "9000\n");
    put_file(root, "sys/fs/cgroup/job/memory.stat", "anon_thp 7\nanon 1000\nfile 5000\n");
    ck_assert_double_eq(node_memory_left(root), 8000);

    put_file(root, "sys/fs/cgroup/memory/job/step/memory.limit_in_bytes", "9223372036854771712\n");
    put_file(root, "sys/fs/cgroup/memory/job/memory.limit_in_bytes", "7000\n");
    put_file(root, "sys/fs/cgroup/memory/job/memory.stat", "rss 5\ntotal_rss 2000\n");
    ck_assert_double_eq(node_memory_left(root), 5000);

    // Of the page cache, only tmpfs cannot be given up.
    put_file(root, "sys/fs/cgroup/memory/job/memory.stat",
             "shmem 3\ntotal_cache 4000\ntotal_rss 2000\ntotal_shmem 1500\n");
    ck_assert_double_eq(node_memory_left(root), 3500);
    put_file(root, "sys/fs/cgroup/job/memory.stat",
             "anon 1000\nfile 7500\nshmem_thp 9\nshmem 7000\n");
    ck_assert_double_eq(node_memory_left(root), 1000);
    ck_assert_int_eq(nftw(root, remove_entry, 8, FTW_DEPTH), 0);
}
END_TEST

START_TEST(the_tightest_quota_of_processor_time_counts) {
    char root[] = "/tmp/mmd_dist_cores_XXXXXX";
    ck_assert_ptr_nonnull(mkdtemp(root));
    put_file(root, "proc/self/cgroup", "12:cpuset:/other\n4:cpu,cpuacct:/job/step\n0::/job/step\n");
    put_file(root, "sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
    put_file(root, "sys/fs/cgroup/cpu/job/step/cpu.cfs_quota_us", "-1\n");
    ck_assert(isinf(node_cpu_quota(root)));

    put_file(root, "sys/fs/cgroup/job/cpu.max", "350000 100000\n");
    ck_assert_double_eq(node_cpu_quota(root), 3.5);

    put_file(root, "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000\n");
    put_file(root, "sys/fs/cgroup/cpu/cpu.cfs_period_us", "50000\n");
    ck_assert_double_eq(node_cpu_quota(root), 2);
    ck_assert_int_eq(nftw(root, remove_entry, 8, FTW_DEPTH), 0);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_tightest_quota_of_processor_time_counts);
    tcase_add_test(tests, the_tightest_limit_of_either_version_of_control_groups_counts);
}
