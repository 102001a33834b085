// Preloaded, it makes each process a node of an NFS cluster, as far as our temporary files go.
//
// Such a client sends whole pages from its cache, in which the bytes that other nodes wrote are
// zeros, unless the file was opened with O_DSYNC. It also has no flock. Every open and flock is
// logged to the file named by NFS_LOG. So are the pages at the ends of each write, since it is a
// matter of timing whether two nodes that share a page lose anything.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_FILES = 256 };

static struct {
    char path[PATH_MAX];
    int cache; // a file in memory with this process's own writes
} files[MAX_FILES];

static void find_path(int descriptor, char path[PATH_MAX]) {
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    const ssize_t length = readlink(link, path, PATH_MAX - 1);
    path[length > 0 ? length : 0] = '\0';
}

static void log_call(const char *call, int descriptor) {
    const char *log = getenv("NFS_LOG");
    if (!log || descriptor < 0)
        return;
    char path[PATH_MAX];
    find_path(descriptor, path);
    const int file = (int)syscall(SYS_openat, AT_FDCWD, log, O_WRONLY | O_APPEND | O_CREAT, 0600);
    dprintf(file, "%s\t%d\t%s\n", call, getpid(), path);
    close(file);
}

static int cache_of(const char *path) {
    for (int i = 0; i < MAX_FILES; i++) {
        if (!files[i].path[0]) {
            snprintf(files[i].path, PATH_MAX, "%s", path);
            files[i].cache = memfd_create("page cache", MFD_CLOEXEC);
        }
        if (strcmp(files[i].path, path) == 0)
            return files[i].cache;
    }
    abort();
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names
ssize_t pwrite64(int descriptor, const void *data, size_t bytes, off64_t offset) {
    char path[PATH_MAX];
    find_path(descriptor, path);
    if (bytes == 0 || !strstr(path, ".partial") || fcntl(descriptor, F_GETFL) & O_DSYNC)
        return syscall(SYS_pwrite64, descriptor, data, bytes, offset);
    const int cache = cache_of(path);
    syscall(SYS_pwrite64, cache, data, bytes, offset);
    const long page = sysconf(_SC_PAGESIZE), start = offset / page * page;
    const long size = (offset + (long)bytes + page - 1) / page * page - start;
    for (int end = 0; end < 2; end++) {
        char call[32];
        snprintf(call, sizeof call, "page %ld", (start + end * (size - 1)) / page);
        log_call(call, descriptor);
    }
    char *pages = malloc(size);
    const ssize_t cached = pages ? pread(cache, pages, size, start) : -1;
    const long sent = cached < 0 ? -1 : syscall(SYS_pwrite64, descriptor, pages, cached, start);
    free(pages);
    return sent < 0 ? -1 : (ssize_t)bytes;
}

int open64(const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    const int mode = flags & O_CREAT ? va_arg(arguments, int) : 0;
    va_end(arguments);
    const int descriptor = (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
    log_call("open", descriptor);
    return descriptor;
}

ssize_t pwrite(int descriptor, const void *data, size_t bytes, off_t offset)
    __attribute__((alias("pwrite64")));
int open(const char *path, int flags, ...) __attribute__((alias("open64")));

int flock(int descriptor, int operation) {
    (void)operation;
    log_call("flock", descriptor);
    errno = ENOLCK;
    return -1;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
