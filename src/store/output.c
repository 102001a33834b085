#include "store/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FLUSHED_STRETCH = 1 << 20 };

// The absolute path with links followed, so that the rename replaces a link's target.
static bool resolve(const char *path, char resolved[PATH_MAX]) {
    if (realpath(path, resolved))
        return true;
    const char *slash = strrchr(path, '/');
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", slash ? (int)(slash - path + 1) : 0, path);
    if (!realpath(folder, resolved))
        return false;
    const size_t length = strlen(resolved);
    errno = ENAMETOOLONG;
    return snprintf(resolved + length, PATH_MAX - length, "/%s", slash ? slash + 1 : path) <
           (int)(PATH_MAX - length);
}

bool output_same_file(const char *a, const char *b) {
    struct stat first, second;
    if (stat(a, &first) == 0 && stat(b, &second) == 0)
        return first.st_dev == second.st_dev && first.st_ino == second.st_ino;
    char resolved_a[PATH_MAX], resolved_b[PATH_MAX];
    return resolve(a, resolved_a) && resolve(b, resolved_b) && strcmp(resolved_a, resolved_b) == 0;
}

static Status cannot_write(const char *path, int error_number) {
    return FAIL("cannot write %s: %s", path, strerror(error_number));
}

// The hidden name is fixed, so what a killed job left is reused; the lock keeps two live jobs
// apart.
static Status create_temporary(const char *path, Output *output) {
    if (!resolve(path, output->path))
        return errno == ENOENT ? FAIL("cannot write %s: its folder does not exist", path)
                               : cannot_write(path, errno);
    struct stat earlier;
    const bool exists = stat(output->path, &earlier) == 0;
    if (exists && !S_ISREG(earlier.st_mode))
        return FAIL("cannot write %s: it is a folder or a device; give a file name", path);
    const char *name = strrchr(output->path, '/') + 1;
    snprintf(output->temporary, sizeof output->temporary, "%.*s.%s.partial",
             (int)(name - output->path), output->path, name);
    const int descriptor = open(output->temporary, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return cannot_write(path, errno);
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        close(descriptor);
        return FAIL("cannot write %s: another job is writing it", path);
    }
    output->descriptor = descriptor;
    output->is_open = true;
    if (exists)
        fchmod(descriptor, (earlier.st_mode & 0777) | S_IRUSR | S_IWUSR);
    return ftruncate(descriptor, 0) == 0 ? STATUS_OK : cannot_write(path, errno);
}

static Status join_temporary(Output *output) {
    output->descriptor = open(output->temporary, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
    output->is_open = output->descriptor >= 0;
    if (!output->is_open && errno == ENOENT)
        return FAIL("cannot write %s: rank %d does not see its folder; use a shared file system",
                    output->path, output->comm.rank);
    return output->is_open ? STATUS_OK : cannot_write(output->path, errno);
}

Status output_begin(Comm comm, const char *path, Output *output) {
    *output = (Output){.comm = comm};
    TRY(comm_agree(comm, comm.rank == 0 ? create_temporary(path, output) : STATUS_OK));
    comm_broadcast(comm, output->path, sizeof output->path, 0);
    comm_broadcast(comm, output->temporary, sizeof output->temporary, 0);
    return comm_agree(comm, comm.rank == 0 ? STATUS_OK : join_temporary(output));
}

void output_write_at(Output *output, int64_t offset, const void *data, int64_t bytes) {
    for (int64_t done = 0; done < bytes && output->error_number == 0;) {
        const ssize_t written =
            pwrite(output->descriptor, (const char *)data + done, bytes - done, offset + done);
        if (written > 0)
            done += written;
        else if (written == 0 || errno != EINTR)
            output->error_number = written == 0 ? ENOSPC : errno;
    }
    // The disk then works while the caller does, and the final sync is short.
    const int64_t first = offset / FLUSHED_STRETCH, end = (offset + bytes) / FLUSHED_STRETCH;
    if (end > first)
        sync_file_range(output->descriptor, first * FLUSHED_STRETCH,
                        (end - first) * FLUSHED_STRETCH, SYNC_FILE_RANGE_WRITE);
}

Status output_status(const Output *output) {
    return comm_agree(output->comm, output->error_number == 0
                                        ? STATUS_OK
                                        : cannot_write(output->path, output->error_number));
}

// So that the new name outlives a power cut. Not every file system can do this.
static void sync_folder(const char *path) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s", (int)(strrchr(path, '/') - path + 1), path);
    const int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0) {
        fsync(descriptor);
        close(descriptor);
    }
}

static Status move_into_place(Output *output) {
    if (rename(output->temporary, output->path) != 0)
        return cannot_write(output->path, errno);
    close(output->descriptor);
    output->is_open = false;
    sync_folder(output->path);
    return STATUS_OK;
}

Status output_commit(Output *output) {
    if (output->error_number == 0 && fsync(output->descriptor) != 0 && errno != EINVAL)
        output->error_number = errno;
    if (output->comm.rank != 0)
        output_discard(output);
    TRY(output_status(output));
    return comm_agree(output->comm, output->comm.rank == 0 ? move_into_place(output) : STATUS_OK);
}

void output_discard(Output *output) {
    if (!output->is_open)
        return;
    if (output->comm.rank == 0)
        unlink(output->temporary);
    close(output->descriptor);
    output->is_open = false;
}

Status output_check_writable(Comm comm, const char *path) {
    SCOPED(output_discard) Output output = {0};
    return output_begin(comm, path, &output) == STATUS_OK ? STATUS_OK : STATUS_BAD_INPUT;
}
