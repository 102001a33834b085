// The files that a folder or a glob stands for.
#pragma once

#include "base/arena.h"
#include "comm/comm.h"

#include <limits.h>
#include <string.h>

typedef enum {
    ROLE_PART,
    ROLE_BACKUP,
    ROLE_UNFINISHED,
    ROLE_SIDECAR,
    ROLE_LINK,
    ROLE_UNCOMMITTED
} FileRole;

typedef struct {
    const char *path;
    const char *name; // the end of the path, below the folder or the glob's fixed start
    int64_t bytes, modified;
    uint64_t inode[2]; // with its device
    FileRole role;
} PartFile;

// In the byte order of their names, as pandas has them: part-10 comes before part-2.
typedef struct {
    const char *folder; // that the names start from
    int64_t count;
    PartFile *files;
} Listing;

static inline const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

// Local, for qsort of PartFiles: part-2 comes before part-10.
int listing_compare_naturally(const void *a, const void *b);

// Local, while it is in byte order. The first file whose name is not before this one, or the end;
// and the file of this very name, or NULL.
const PartFile *listing_seek(const Listing *listing, const char *name);
const PartFile *listing_find(const Listing *listing, const char *name);

// Local. Whether a path is a folder, or a glob that is no file's name.
bool names_parts(const char *path);

// Local. Cuts a glob's ":/dataset" off, and returns it without the colon; or returns NULL.
const char *split_glob_dataset(char *path);

// Collective; only rank 0 looks. Refuses when there is no file.
Status listing_make(Comm comm, const char *path, Arena *arena, Listing *listing);

// Local. Refuses a file that is not as it was listed.
Status listing_check(const PartFile *file);

// Local. Whether a file, which need not exist, is or would become one of the parts of `input`.
bool is_among_parts(const char *input, const char *file);
