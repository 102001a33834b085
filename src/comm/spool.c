#include "comm/spool.h"

#include "base/numbers.h"
#include "base/text.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

// What one call to the system moves: enough to hide its cost, and still in the cache when used.
enum { STRIDE_BYTES = 1 << 18 };

struct SpoolFile {
    int descriptor;
    int error_number; // of the first failure
    int64_t bytes;    // given out to spools
    char folder[PATH_MAX];
};

struct Spool {
    SpoolFile *file;
    int64_t offset, rows, row_bytes, capacity;
    int64_t written_rows; // the file has none from here on
    char *window;
    int64_t first, count; // the rows in it
    bool is_edited;
    SpoolSource source; // of a view
    char *spare_row;    // of a view, for a row that is wanted at an address that is not aligned
};

static int open_nameless(const char *folder) {
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/.mmd_dist-XXXXXX", folder);
    const int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0)
        unlink(path);
    return descriptor;
}

// A file in tmpfs counts against the job's control group, and cannot be evicted.
static bool is_writable_disk(const char *folder) {
    struct statfs system;
    return folder && statfs(folder, &system) == 0 && system.f_type != TMPFS_MAGIC &&
           system.f_type != RAMFS_MAGIC && access(folder, W_OK | X_OK) == 0;
}

Status spool_file_open(const char *folder, SpoolFile **file) {
    const char *usual[] = {getenv("TMPDIR"), "/tmp", "/var/tmp", "."};
    for (int i = 0; i < LENGTH_OF(usual) && !folder; i++)
        folder = is_writable_disk(usual[i]) ? usual[i] : NULL;
    if (!folder)
        return REFUSE("there is no disk to stream the tables from: $TMPDIR, /tmp, /var/tmp and the "
                      "working folder are in memory or read-only; name a folder in --scratch");
    *file = calloc(1, sizeof **file);
    if (!*file)
        return FAIL("out of memory for a scratch file");
    snprintf((*file)->folder, sizeof(*file)->folder, "%s", folder);
    (*file)->descriptor = open_nameless((*file)->folder);
    if ((*file)->descriptor < 0)
        return REFUSE("cannot make a scratch file in %s: %s; name another folder in --scratch",
                      folder, strerror(errno));
    // The system then reads further ahead, while the rank computes.
    posix_fadvise((*file)->descriptor, 0, 0, POSIX_FADV_SEQUENTIAL);
    return STATUS_OK;
}

void spool_file_close(SpoolFile **file) {
    if (*file && (*file)->descriptor >= 0)
        close((*file)->descriptor);
    free(*file);
    *file = NULL;
}

Status spool_file_status(const SpoolFile *file) {
    if (!file || file->error_number == 0)
        return STATUS_OK;
    return FAIL("cannot keep a rank's encoded rows, %s or more, in %s: %s; name another folder in "
                "--scratch",
                text_bytes((double)file->bytes).text, file->folder, strerror(file->error_number));
}

int64_t spool_file_bytes(const SpoolFile *file) {
    return file ? file->bytes : 0;
}

static int64_t stride_rows(int64_t row_bytes) {
    return divide_up(STRIDE_BYTES, max_i64(row_bytes, 1));
}

static int64_t window_rows(SpoolShape shape) {
    return min_i64(shape.rows, max_i64(stride_rows(shape.row_bytes), shape.max_count));
}

double spool_bytes(SpoolShape shape) {
    return (double)window_rows(shape) * (double)shape.row_bytes;
}

// So that a full disk is found before the work. Not every file system can do it.
static void reserve(SpoolFile *file, int64_t bytes) {
    if (file->error_number == 0 && bytes > 0 &&
        fallocate(file->descriptor, 0, file->bytes, bytes) != 0 &&
        (errno == ENOSPC || errno == EDQUOT || errno == EFBIG))
        file->error_number = errno;
    file->bytes += bytes;
}

static Spool *allocate(Arena *arena, SpoolShape shape, int64_t capacity) {
    Spool *spool = ARENA_ARRAY(arena, Spool, 1);
    char *window = arena_alloc(arena, capacity, shape.row_bytes);
    if (!spool || !window)
        return NULL;
    *spool = (Spool){
        .rows = shape.rows, .row_bytes = shape.row_bytes, .capacity = capacity, .window = window};
    return spool;
}

Spool *spool_create(SpoolFile *file, Arena *arena, SpoolShape shape) {
    Spool *spool = allocate(arena, shape, file ? window_rows(shape) : shape.rows);
    if (spool && file) {
        spool->file = file;
        spool->offset = file->bytes;
        reserve(file, shape.rows * shape.row_bytes);
    } else if (spool) {
        spool->count = shape.rows;
    }
    return spool;
}

Spool *spool_view(Arena *arena, SpoolShape shape, SpoolSource source) {
    Spool *spool = allocate(arena, shape, window_rows(shape));
    char *spare_row = arena_alloc(arena, 1, shape.row_bytes);
    if (spool)
        spool->source = source, spool->spare_row = spare_row;
    return spool;
}

// Moves the window's first rows to or from the file. Returns the bytes that were moved.
static int64_t transfer(const Spool *spool, int64_t rows, bool is_writing) {
    SpoolFile *file = spool->file;
    const int64_t bytes = rows * spool->row_bytes,
                  start = spool->offset + spool->first * spool->row_bytes;
    int64_t done = 0;
    while (done < bytes && file->error_number == 0) {
        char *at = spool->window + done;
        const ssize_t moved = is_writing ? pwrite(file->descriptor, at, bytes - done, start + done)
                                         : pread(file->descriptor, at, bytes - done, start + done);
        if (moved > 0)
            done += moved;
        else if (moved == 0 || errno != EINTR)
            file->error_number = moved == 0 ? EIO : errno;
    }
    return done;
}

static void save_window(Spool *spool) {
    if (!spool->is_edited)
        return;
    transfer(spool, spool->count, true);
    spool->written_rows = max_i64(spool->written_rows, spool->first + spool->count);
    spool->is_edited = false;
}

// NOLINTBEGIN(misc-no-recursion): a view may lie on another
static void map_rows(const Spool *spool, int64_t first, int64_t count, char *out) {
    const SpoolSource *source = &spool->source;
    const int64_t piece = source->spool ? source->spool->capacity : count;
    for (int64_t done = 0; done < count; done += piece) {
        const int64_t rows = min_i64(piece, count - done);
        const void *in = source->spool ? spool_read(source->spool, first + done, rows)
                                       : (const char *)source->data + first * source->row_bytes;
        source->map(source->context, in, rows, out + done * spool->row_bytes);
    }
}

// A caller that goes on from where the window was is given more rows than it asked for, in whole
// multiples of them.
static void move_window(Spool *spool, int64_t first, int64_t count) {
    save_window(spool);
    if (first >= spool->first && first <= spool->first + spool->count)
        count *= max_i64(stride_rows(spool->row_bytes) / count, 1);
    spool->first = first;
    spool->count = min_i64(count, spool->rows - first);
    if (spool->source.map) {
        map_rows(spool, first, spool->count, spool->window);
        return;
    }
    const int64_t known =
        transfer(spool, min_i64(spool->count, spool->written_rows - first), false);
    memset(spool->window + known, 0, spool->count * spool->row_bytes - known);
}

static char *window_at(Spool *spool, int64_t first, int64_t count) {
    if (count == 0)
        return spool->window;
    if (first < spool->first || first + count > spool->first + spool->count) {
        assert(count <= spool->capacity && first >= 0 && first + count <= spool->rows);
        move_window(spool, first, count);
    }
    return spool->window + (first - spool->first) * spool->row_bytes;
}

const void *spool_read(Spool *spool, int64_t first, int64_t count) {
    return window_at(spool, first, count);
}
// NOLINTEND(misc-no-recursion)

void *spool_edit(Spool *spool, int64_t first, int64_t count) {
    assert(!spool->source.map);
    void *rows = window_at(spool, first, count);
    spool->is_edited = true;
    return rows;
}

void spool_copy_row(Spool *spool, int64_t row, void *out) {
    if (!spool->source.map) {
        memcpy(out, window_at(spool, row, 1), spool->row_bytes);
    } else if ((uintptr_t)out % sizeof(float) == 0) {
        map_rows(spool, row, 1, out);
    } else {
        map_rows(spool, row, 1, spool->spare_row);
        memcpy(out, spool->spare_row, spool->row_bytes);
    }
}

void spool_prefetch(const Spool *spool, int64_t row) {
    while (spool->source.spool)
        spool = spool->source.spool;
    if (spool->source.data)
        __builtin_prefetch((const char *)spool->source.data + row * spool->source.row_bytes);
}

void spool_expect(const Spool *spool, int64_t row) {
    while (spool->source.spool)
        spool = spool->source.spool;
    if (spool->file && spool->row_bytes > 0)
        posix_fadvise(spool->file->descriptor, spool->offset + row * spool->row_bytes,
                      spool->row_bytes, POSIX_FADV_WILLNEED);
}
