// Where an output goes, and the hidden name that it has until it is whole. All of this is local.
#pragma once

#include <limits.h>
#include <stdbool.h>

enum { TEMPORARY_PATH_SIZE = PATH_MAX + 128 };

// The absolute path with links followed, also where the file that they lead to does not exist yet.
// On failure it sets errno.
bool path_resolve(const char *path, char resolved[PATH_MAX]);

// Whether two paths lead to one file, existing or not.
bool path_is_same_file(const char *a, const char *b);

// .NAME.HOST.PID.TIME.partial, beside a resolved path. No name is used twice, so jobs need no lock
// to keep apart, and no NFS client can have a stale entry for it.
void path_make_temporary(const char *resolved, char temporary[TEMPORARY_PATH_SIZE]);

// Removes the temporary files that killed jobs left beside a resolved path.
void path_remove_abandoned(const char *resolved);

// So that a new name outlives a power cut. Not every file system can do this.
void path_sync_folder(const char *resolved);
