// The files that a folder or a glob stands for.
#pragma once

#include "base/arena.h"
#include "comm/comm.h"

typedef struct {
    const char *path;
    const char *name; // the end of the path, below the folder or the glob's fixed start
    int64_t bytes, modified;
} PartFile;

// In natural order: part-2 comes before part-10.
typedef struct {
    int64_t count;
    PartFile *files;
} Listing;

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
