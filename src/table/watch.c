// Noticing that a table's files change while a job uses it.
#include "table/reader.h"

#include "table/cells/levels.h"
#include "table/stream.h"

#include <sys/stat.h>
#include <unistd.h>

enum { SAMPLED_PIECES = 8, PIECE_BYTES = 1024 };

typedef struct WatchedFile {
    const char *path;
    int descriptor; // -1 for a file that the table does not hold open
    struct stat status;
    uint64_t sample;
    struct WatchedFile *next;
} WatchedFile;

// Clocks are coarse, and copying tools set them back, so some of the content is compared too.
static uint64_t sample_content(int descriptor, int64_t size) {
    const int64_t last = max_i64(size - PIECE_BYTES, 0);
    char piece[PIECE_BYTES];
    uint64_t hash = 0;
    for (int i = 0; i < SAMPLED_PIECES && descriptor >= 0; i++) {
        const ssize_t length =
            pread(descriptor, piece, sizeof piece, last * i / (SAMPLED_PIECES - 1));
        hash = mix_bits(hash ^ span_hash((Span){piece, (int)max_i64(length, 0)}));
    }
    return hash;
}

static WatchedFile look_at(const char *path, int descriptor) {
    WatchedFile file = {.path = path, .descriptor = descriptor};
    if ((descriptor >= 0 ? fstat(descriptor, &file.status) : stat(path, &file.status)) == 0)
        file.sample = sample_content(descriptor, file.status.st_size);
    return file;
}

Status table_watch_file(Table *table, const char *path) {
    const bool is_open = table->stream && strcmp(path, table->stream->path) == 0;
    WatchedFile *file = ARENA_ARRAY(&table->arena, WatchedFile, 1);
    const char *copy = arena_printf(&table->arena, "%s", path);
    TRY(arena_status(&table->arena));
    *file = look_at(copy, is_open ? table->stream->descriptor : -1);
    file->next = table->watched;
    table->watched = file;
    return STATUS_OK;
}

// An open file that is renamed, replaced or removed is still read as it was.
Status table_check_unchanged(const Table *table) {
    for (const WatchedFile *file = table->watched; file; file = file->next) {
        const WatchedFile now = look_at(file->path, file->descriptor);
        const struct stat *a = &file->status, *b = &now.status;
        if (a->st_ino != b->st_ino || a->st_size != b->st_size || file->sample != now.sample ||
            a->st_mtim.tv_sec != b->st_mtim.tv_sec || a->st_mtim.tv_nsec != b->st_mtim.tv_nsec)
            return REFUSE("%s changed during the run; run again once nothing writes to it",
                          file->path);
    }
    return STATUS_OK;
}

bool table_is_outdated(const Table *table) {
    bool is_outdated = table_check_unchanged(table) != STATUS_OK;
    struct stat now;
    for (const WatchedFile *file = table->watched; file; file = file->next)
        is_outdated |= stat(file->path, &now) == 0 && now.st_ino != file->status.st_ino;
    return comm_any(table->comm, is_outdated);
}
