#include "store/output.h"

#include "base/numbers.h"

#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static Status cannot_write(const char *path, int error_number) {
    return FAIL("cannot write %s: %s", path, strerror(error_number));
}

static Status create_temporary(const char *path, Output *output) {
    if (!path_resolve(path, output->path))
        return errno == ENOENT ? FAIL("cannot write %s: its folder does not exist", path)
                               : cannot_write(path, errno);
    struct stat earlier;
    const bool exists = stat(output->path, &earlier) == 0;
    if (exists && !S_ISREG(earlier.st_mode))
        return FAIL("cannot write %s: it is a folder, a pipe or a device; give a file name", path);
    path_make_temporary(output->path, output->temporary);
    output->descriptor = open(output->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (output->descriptor < 0)
        return cannot_write(path, errno);
    output->is_open = output->must_remove = true;
    if (exists)
        fchmod(output->descriptor, (earlier.st_mode & 0777) | S_IRUSR | S_IWUSR);
    return STATUS_OK;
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
    const int64_t page = min_i64(sysconf(_SC_PAGESIZE), OUTPUT_MAX_PAGE_BYTES);
    *output = (Output){.comm = comm, .page_bytes = (int64_t)comm_max(comm, (double)page)};
    TRY(comm_agree(comm, comm.rank == 0 ? create_temporary(path, output) : STATUS_OK));
    comm_broadcast(comm, output->path, sizeof output->path, 0);
    comm_broadcast(comm, output->temporary, sizeof output->temporary, 0);
    return comm_agree(comm, comm.rank == 0 ? STATUS_OK : join_temporary(output));
}

static Status agree_on_writes(const Output *output) {
    return comm_agree(output->comm, output->error_number == 0
                                        ? STATUS_OK
                                        : cannot_write(output->path, output->error_number));
}

Status output_status(Output *output) {
    output_write_fragments(output);
    return agree_on_writes(output);
}

static Status move_into_place(Output *output) {
    if (rename(output->temporary, output->path) != 0)
        return cannot_write(output->path, errno);
    output->must_remove = false;
    path_sync_folder(output->path);
    return STATUS_OK;
}

typedef struct WaitingFile {
    struct WaitingFile *previous;
    Output output;
    bool is_new;
    char earlier[TEMPORARY_PATH_SIZE]; // a second name of the file that it replaces, or empty
} WaitingFile;

static Status leave_waiting(Output *output, OutputSet *set) {
    WaitingFile *file = ARENA_ARRAY(&set->arena, WaitingFile, 1);
    TRY(arena_status(&set->arena));
    *file = (WaitingFile){.previous = set->last, .output = *output};
    set->last = file;
    output->must_remove = false;
    return STATUS_OK;
}

static void keep_earlier(WaitingFile *file) {
    path_make_temporary(file->output.path, file->earlier);
    if (link(file->output.path, file->earlier) == 0)
        return;
    file->is_new = errno == ENOENT;
    file->earlier[0] = '\0';
}

static void take_back(const WaitingFile *file) {
    if (file->earlier[0])
        rename(file->earlier, file->output.path);
    else if (file->is_new)
        unlink(file->output.path);
}

static Status move_all_into_place(OutputSet *set) {
    for (WaitingFile *file = set->last; file; file = file->previous) {
        if (file->previous)
            keep_earlier(file);
        const Status status = move_into_place(&file->output);
        if (status == STATUS_OK)
            continue;
        for (const WaitingFile *moved = set->last; moved != file; moved = moved->previous)
            take_back(moved);
        return status;
    }
    return STATUS_OK;
}

Status output_set_commit(Comm comm, OutputSet *set) {
    return comm_agree(comm, move_all_into_place(set));
}

void output_set_discard(OutputSet *set) {
    for (WaitingFile *file = set->last; file; file = file->previous) {
        output_discard(&file->output);
        if (file->earlier[0])
            unlink(file->earlier);
    }
    arena_release(&set->arena);
    set->last = NULL;
}

Status output_commit(Output *output, OutputSet *set) {
    output_write_fragments(output);
    // A network file system may report a full disk or quota at either of these, and not before.
    if (output->error_number == 0 && fsync(output->descriptor) != 0 && errno != EINVAL)
        output->error_number = errno;
    if (close(output->descriptor) != 0 && output->error_number == 0)
        output->error_number = errno;
    output->is_open = false;
    TRY(agree_on_writes(output));
    return comm_agree(output->comm, output->comm.rank > 0 ? STATUS_OK
                                    : set                 ? leave_waiting(output, set)
                                                          : move_into_place(output));
}

void output_discard(Output *output) {
    tdestroy(output->fragments, free);
    output->fragments = NULL;
    if (output->is_open)
        close(output->descriptor);
    if (output->must_remove)
        unlink(output->temporary);
    output->is_open = output->must_remove = false;
}

Status output_check_writable(Comm comm, const char *path) {
    SCOPED(output_discard) Output output = {0};
    if (output_begin(comm, path, &output) != STATUS_OK)
        return STATUS_BAD_INPUT;
    if (comm.rank == 0)
        path_remove_abandoned(output.path);
    return STATUS_OK;
}
