#include "store/paths.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { MAX_LINKS = 40, NAME_BYTES_KEPT = 120, HOST_SIZE = HOST_NAME_MAX + 1 };

// Whether a process on another host still lives cannot be asked, so its file must grow this old.
enum { SECONDS_UNTIL_ABANDONED = 24 * 3600 };

static const char *name_in(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

// The path of `name` in the folder of `path`. `beside` may be `path`.
static bool path_beside(const char *path, const char *name, char beside[PATH_MAX]) {
    const size_t folder = name[0] == '/' ? 0 : name_in(path) - path;
    memmove(beside, path, folder);
    errno = ENAMETOOLONG;
    return (size_t)snprintf(beside + folder, PATH_MAX - folder, "%s", name) < PATH_MAX - folder;
}

bool path_resolve(const char *path, char resolved[PATH_MAX]) {
    if (realpath(path, resolved))
        return true;
    char last[PATH_MAX], other[PATH_MAX];
    if (errno != ENOENT || !path_beside("", path, last))
        return false;
    for (int links = 0; links < MAX_LINKS; links++) {
        const ssize_t length = readlink(last, other, sizeof other - 1);
        if (length < 0)
            break;
        other[length] = '\0';
        if (!path_beside(last, other, last))
            return false;
    }
    if (!path_beside(last, ".", other) || !realpath(other, resolved))
        return false;
    const size_t length = strlen(resolved);
    errno = ENAMETOOLONG;
    return snprintf(resolved + length, PATH_MAX - length, "/%s", name_in(last)) <
           (int)(PATH_MAX - length);
}

bool path_is_same_file(const char *a, const char *b) {
    struct stat first, second;
    if (stat(a, &first) == 0 && stat(b, &second) == 0)
        return first.st_dev == second.st_dev && first.st_ino == second.st_ino;
    char resolved_a[PATH_MAX], resolved_b[PATH_MAX];
    return path_resolve(a, resolved_a) && path_resolve(b, resolved_b) &&
           strcmp(resolved_a, resolved_b) == 0;
}

// Without its dots, which separate the parts of a temporary name.
static void name_host(char host[HOST_SIZE]) {
    if (gethostname(host, HOST_SIZE) != 0 || !host[0])
        snprintf(host, HOST_SIZE, "host");
    for (char *at = host; (at = strpbrk(at, "./"));)
        *at = '-';
}

void path_make_temporary(const char *resolved, char temporary[TEMPORARY_PATH_SIZE]) {
    char host[HOST_SIZE];
    name_host(host);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const char *name = name_in(resolved);
    snprintf(temporary, TEMPORARY_PATH_SIZE, "%.*s.%.*s.%s.%d.%llx.partial", (int)(name - resolved),
             resolved, NAME_BYTES_KEPT, name, host, getpid(),
             now.tv_sec * 1000000000ULL + now.tv_nsec);
}

// A rank whose launcher has gone may stay a zombie, which has a number but no program.
static bool has_ended(pid_t process) {
    if (kill(process, 0) != 0)
        return errno == ESRCH;
    char link[32], program[1];
    snprintf(link, sizeof link, "/proc/%d/exe", process);
    return readlink(link, program, sizeof program) < 0 && errno == ENOENT;
}

// `rest` is what follows .NAME. in the name of a file.
static bool is_abandoned(const char *rest, const struct stat *file) {
    char host[HOST_SIZE], own_host[HOST_SIZE], process[12];
    int length = 0;
    sscanf(rest, "%64[^.].%9[0-9].%*[0-9a-f].partial%n", host, process, &length);
    if (length == 0)
        return false;
    name_host(own_host);
    return (strcmp(host, own_host) == 0 && has_ended((pid_t)strtol(process, NULL, 10))) ||
           time(NULL) - file->st_mtime > SECONDS_UNTIL_ABANDONED;
}

void path_remove_abandoned(const char *resolved) {
    char path[PATH_MAX], start[NAME_MAX];
    const int length = snprintf(start, sizeof start, ".%.*s.", NAME_BYTES_KEPT, name_in(resolved));
    DIR *folder = path_beside(resolved, ".", path) ? opendir(path) : NULL;
    if (!folder)
        return;
    struct stat file;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (strncmp(entry->d_name, start, length) == 0 &&
            fstatat(dirfd(folder), entry->d_name, &file, AT_SYMLINK_NOFOLLOW) == 0 &&
            is_abandoned(entry->d_name + length, &file))
            unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
}

void path_sync_folder(const char *resolved) {
    char folder[PATH_MAX];
    const int descriptor =
        path_beside(resolved, ".", folder) ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (descriptor >= 0) {
        fsync(descriptor);
        close(descriptor);
    }
}
