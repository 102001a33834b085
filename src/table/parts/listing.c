#include "table/parts/listing.h"

#include "base/numbers.h"
#include "store/paths.h"
#include "table/stream.h"

#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char wildcards[] = "*?[";

bool names_parts(const char *path) {
    struct stat found;
    return stat(path, &found) == 0 ? S_ISDIR(found.st_mode) : strpbrk(path, wildcards) != NULL;
}

const char *split_glob_dataset(char *path) {
    struct stat found;
    char *colon = stat(path, &found) != 0 ? strpbrk(path, wildcards) : NULL;
    colon = colon ? strstr(colon, ":/") : NULL;
    if (colon)
        *colon++ = '\0';
    return colon;
}

// Copies the longest start of the path that is a folder, and returns the pattern that follows it.
static const char *split_glob(const char *path, char folder[PATH_MAX]) {
    for (int length = (int)strlen(path); length > 0; length--) {
        struct stat found;
        snprintf(folder, PATH_MAX, "%.*s", length, path);
        if ((!path[length] || path[length - 1] == '/') && stat(folder, &found) == 0 &&
            S_ISDIR(found.st_mode))
            return path + length;
    }
    snprintf(folder, PATH_MAX, ".");
    return path;
}

// What Spark, Hadoop, object stores and desktops leave beside the data.
static bool is_marker(const char *name) {
    static const char *const patterns[] = {".*",       "*.crc",     "*_$folder$", "readme",
                                           "readme.*", "thumbs.db", "desktop.ini"};
    for (int i = 0; i < LENGTH_OF(patterns); i++)
        if (fnmatch(patterns[i], name, FNM_CASEFOLD) == 0)
            return true;
    return name[0] == '_' && !strchr(name, '=');
}

// Copies a path's first name, and returns the rest.
static const char *take_name(const char *path, char name[NAME_MAX + 1]) {
    const size_t length = strcspn(path, "/");
    snprintf(name, NAME_MAX + 1, "%.*s", (int)length, path);
    return path + length + strspn(path + length, "/");
}

// A folder that matches counts with all that is in it, and ** stands for any number of folders.
// A marker matches only a pattern that starts as it does. For a folder, the question is whether
// something in it could match.
// NOLINTNEXTLINE(misc-no-recursion)
static bool matches(const char *pattern, const char *path, bool is_folder) {
    if (!*path)
        return is_folder || !*pattern || strcmp(pattern, "**") == 0;
    char wanted[NAME_MAX + 1], name[NAME_MAX + 1];
    const char *pattern_rest = take_name(pattern, wanted), *path_rest = take_name(path, name);
    const bool is_hidden = is_marker(name) && wanted[0] != name[0];
    if (strcmp(wanted, "**") == 0)
        return matches(pattern_rest, path, is_folder) ||
               (!is_hidden && matches(pattern, path_rest, is_folder));
    return !is_hidden && (!wanted[0] || fnmatch(wanted, name, 0) == 0) &&
           matches(pattern_rest, path_rest, is_folder);
}

// A listing travels as these, each followed by its terminated path.
typedef struct {
    int64_t bytes, modified;
    uint64_t device, inode;
    int name_start, path_size;
} PackedFile;

static int64_t modified_at(const struct stat *file) {
    return (int64_t)((uint64_t)file->st_mtim.tv_sec * 1000000000 + file->st_mtim.tv_nsec);
}

static Status visit(FTS *tree, FTSENT *entry, int name_start, const char *pattern, FILE *out) {
    const int kind = entry->fts_info;
    const bool is_folder = kind == FTS_D || kind == FTS_DNR || kind == FTS_DC || kind == FTS_DP;
    if (entry->fts_level > 0 && !matches(pattern, entry->fts_path + name_start, is_folder)) {
        fts_set(tree, entry, FTS_SKIP);
        return STATUS_OK;
    }
    if (kind == FTS_DNR || kind == FTS_ERR || kind == FTS_NS || kind == FTS_SLNONE)
        return REFUSE("cannot read %s: %s", entry->fts_path,
                      strerror(kind == FTS_SLNONE ? ENOENT : entry->fts_errno));
    if (is_folder)
        return STATUS_OK;
    const PackedFile header = {.bytes = kind == FTS_F ? entry->fts_statp->st_size : 1,
                               .modified = modified_at(entry->fts_statp),
                               .device = entry->fts_statp->st_dev,
                               .inode = entry->fts_statp->st_ino,
                               .name_start = name_start,
                               .path_size = entry->fts_pathlen + 1};
    const bool is_written = fwrite(&header, sizeof header, 1, out) == 1 &&
                            fwrite(entry->fts_path, header.path_size, 1, out) == 1;
    return is_written ? STATUS_OK : FAIL("out of memory listing %s", entry->fts_path);
}

static Status walk(const char *path, Arena *arena, char **entries, int64_t *size) {
    char folder[PATH_MAX];
    const char *pattern = split_glob(path, folder);
    const int length = (int)strlen(folder), name_start = length + (folder[length - 1] != '/');
    char *written = NULL;
    size_t bytes = 0;
    FILE *out = open_memstream(&written, &bytes);
    FTS *tree = fts_open((char *[]){folder, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
    Status status = STATUS_OK;
    FTSENT *entry = NULL;
    while (out && tree && status == STATUS_OK && (entry = fts_read(tree)))
        status = visit(tree, entry, name_start, pattern, out);
    // At the end, fts_read clears errno.
    if (status == STATUS_OK && (errno != 0 || fflush(out) != 0))
        status = FAIL("cannot list %s: %s", path, strerror(errno));
    if (tree)
        fts_close(tree);
    if (out)
        fclose(out);
    *size = (int64_t)bytes;
    *entries = ARENA_ARRAY(arena, char, *size);
    if (written && *entries)
        memcpy(*entries, written, bytes);
    free(written);
    if (status == STATUS_OK && bytes == 0)
        return *pattern ? REFUSE("no file matches %s", path)
                        : REFUSE("%s is a folder without part files", path);
    return status;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const PartFile *)a)->name, ((const PartFile *)b)->name);
}

// Folder by folder, as a walk meets them.
int listing_compare_naturally(const void *a, const void *b) {
    const char *first = ((const PartFile *)a)->name, *second = ((const PartFile *)b)->name;
    size_t start = 0;
    for (size_t at = 0; first[at] && first[at] == second[at]; at++)
        start = first[at] == '/' ? at + 1 : start;
    char names[2][NAME_MAX + 1];
    take_name(first + start, names[0]);
    take_name(second + start, names[1]);
    return strverscmp(names[0], names[1]);
}

Status listing_make(Comm comm, const char *path, Arena *arena, Listing *listing) {
    char *data = NULL;
    int64_t size = 0;
    TRY(comm_agree(comm, comm.rank == 0 ? walk(path, arena, &data, &size) : STATUS_OK));
    TRY(comm_broadcast_bytes(comm, 0, arena, &data, &size));
    *listing = (Listing){.files = ARENA_ARRAY(arena, PartFile, size / sizeof(PackedFile))};
    PackedFile entry;
    memcpy(&entry, data, sizeof entry);
    listing->folder = arena_printf(arena, "%.*s", entry.name_start, data + sizeof entry);
    TRY(comm_agree(comm, arena_status(arena)));
    for (int64_t at = 0; at < size; at += sizeof entry + entry.path_size) {
        memcpy(&entry, data + at, sizeof entry);
        const char *file = data + at + sizeof entry;
        listing->files[listing->count++] = (PartFile){.path = file,
                                                      .name = file + entry.name_start,
                                                      .bytes = entry.bytes,
                                                      .modified = entry.modified,
                                                      .inode = {entry.device, entry.inode}};
    }
    qsort(listing->files, listing->count, sizeof *listing->files, compare_names);
    return STATUS_OK;
}

const PartFile *listing_seek(const Listing *listing, const char *name) {
    int64_t low = 0;
    for (int64_t high = listing->count; low < high;) {
        const int64_t middle = (low + high) / 2;
        if (strcmp(listing->files[middle].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return listing->files + low;
}

const PartFile *listing_find(const Listing *listing, const char *name) {
    const PartFile *file = listing_seek(listing, name);
    return file < listing->files + listing->count && strcmp(file->name, name) == 0 ? file : NULL;
}

// What cannot be opened at all is left to the reader, which says why.
Status listing_check(const PartFile *file) {
    struct stat now;
    if (stat(file->path, &now) != 0 || !S_ISREG(now.st_mode) ||
        (now.st_size == file->bytes && modified_at(&now) == file->modified))
        return STATUS_OK;
    return refuse_changed(file->path);
}

// Whether `path` lies below the folder, through any links, at a place that the pattern matches.
static bool would_match(const char *folder, const char *pattern, const char *path) {
    char full[PATH_MAX], start[PATH_MAX];
    const char *name = base_name(path);
    snprintf(start, sizeof start, "%.*s.", (int)(name - path), path);
    if (!realpath(start, full))
        return false;
    const size_t length = strlen(full);
    snprintf(full + length, sizeof full - length, "/%s", name);
    for (const char *slash = full; slash; slash = strchr(slash + 1, '/')) {
        snprintf(start, sizeof start, "%.*s", (int)(slash - full + 1), full);
        if (path_is_same_file(start, folder) && matches(pattern, slash + 1, false))
            return true;
    }
    return false;
}

bool is_among_parts(const char *input, const char *file) {
    char path[PATH_MAX], folder[PATH_MAX];
    snprintf(path, sizeof path, "%s", input);
    if (!split_glob_dataset(path) && !names_parts(path) && strstr(path, ":/"))
        *strstr(path, ":/") = '\0';
    if (!names_parts(path))
        return false;
    const char *pattern = split_glob(path, folder);
    if (would_match(folder, pattern, file))
        return true;
    // A part may be a link to the file, or the file a link to a part.
    SCOPED_ARENA(scratch);
    Listing listing = {0};
    struct stat found;
    if (stat(file, &found) != 0 ||
        listing_make(comm_wrap(MPI_COMM_SELF), path, &scratch, &listing) != STATUS_OK)
        return false;
    for (int64_t i = 0; i < listing.count; i++)
        if (path_is_same_file(listing.files[i].path, file))
            return true;
    return false;
}
