#include "table/parts/lakes.h"

#include "store/json.h"
#include "table/parts/strays.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { JOINED_SIZE = PATH_MAX + NAME_MAX + 2 };

static void close_folder(DIR **folder) {
    if (*folder)
        closedir(*folder);
}

static bool has_entry(const char *folder, const char *name) {
    char path[JOINED_SIZE];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return access(path, F_OK) == 0;
}

// Its versions are v3.metadata.json or 00003-UUID.metadata.json, and may be gzipped.
static bool has_iceberg_metadata(const char *folder) {
    char path[JOINED_SIZE];
    snprintf(path, sizeof path, "%s/metadata", folder);
    SCOPED(close_folder) DIR *entries = opendir(path);
    for (const struct dirent *entry; entries && (entry = readdir(entries));)
        if (fnmatch("[0-9]*.metadata.json*", entry->d_name + (entry->d_name[0] == 'v'), 0) == 0)
            return true;
    return false;
}

static const char *lake_at(const char *folder) {
    return has_entry(folder, "_delta_log") ? "Delta Lake"
           : has_entry(folder, ".hoodie")  ? "Hudi"
           : has_iceberg_metadata(folder)  ? "Iceberg"
                                           : NULL;
}

// Copies the file's folder, with its last slash. False if that is what `folder` held.
static bool enter_folder_of(const PartFile *file, char folder[PATH_MAX]) {
    const int length = (int)(base_name(file->path) - file->path);
    if (strncmp(folder, file->path, length) == 0 && !folder[length])
        return false;
    snprintf(folder, PATH_MAX, "%.*s", length, file->path);
    return true;
}

Status lakes_refuse(const Listing *listing) {
    char folder[PATH_MAX] = "", real[PATH_MAX], cleared[PATH_MAX] = "";
    for (const PartFile *file = listing->files; file < listing->files + listing->count; file++) {
        if (!enter_folder_of(file, folder) || !realpath(folder, real))
            continue;
        char above[PATH_MAX];
        snprintf(above, sizeof above, "%s", real);
        // Up to the first folder that also lay above the last file.
        for (char *end = strchr(above, '\0'); end && end > above; end = strrchr(above, '/')) {
            *end = '\0';
            const size_t length = end - above;
            if (strncmp(cleared, above, length) == 0 && strchr("/", cleared[length]))
                break;
            const char *lake = lake_at(above);
            if (lake)
                return REFUSE("%s is in the %s table %s, which also keeps the files of deleted "
                              "rows; export that table as plain Parquet",
                              file->path, lake, above);
        }
        snprintf(cleared, sizeof cleared, "%s", real);
    }
    return STATUS_OK;
}

// A job writes _started_ID, then files with -tid-ID- in their names, and then _committed_ID, which
// lists those that it added and removed. Old markers are cleared away.
typedef struct {
    json_t *jobs, *added, *removed; // sets of names
} Commits;

static void commits_release(Commits *commits) {
    json_release(&commits->jobs);
    json_release(&commits->added);
    json_release(&commits->removed);
}

static bool add_names(json_t *set, const json_t *names) {
    bool is_whole = true;
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        is_whole &= !name || json_object_set_new(set, name, json_true()) == 0;
    }
    return is_whole;
}

static Status read_commits(const char *folder, Commits *commits) {
    commits_release(commits);
    *commits = (Commits){json_object(), json_object(), json_object()};
    SCOPED(close_folder) DIR *entries = opendir(folder);
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        const bool is_commit = fnmatch("_committed_*", entry->d_name, 0) == 0;
        if (!is_commit && fnmatch("_started_*", entry->d_name, 0) != 0)
            continue;
        char path[JOINED_SIZE];
        snprintf(path, sizeof path, "%s%s", folder, entry->d_name);
        SCOPED_JSON *commit = is_commit ? json_load_file(path, 0, NULL) : NULL;
        if (is_commit && !json_is_object(commit))
            return REFUSE(
                "%s should list the files that a job committed, but cannot be read; " STRAY_ADVICE,
                path);
        const char *job = strchr(entry->d_name + 1, '_') + 1;
        if (json_object_set_new_nocheck(commits->jobs, job, json_true()) != 0 ||
            !add_names(commits->added, json_object_get(commit, "added")) ||
            !add_names(commits->removed, json_object_get(commit, "removed")))
            return FAIL("out of memory reading %s", path);
    }
    return STATUS_OK;
}

Status lakes_find_uncommitted(Listing *listing) {
    SCOPED(commits_release) Commits commits = {0};
    char folder[PATH_MAX] = "";
    for (PartFile *file = listing->files; file < listing->files + listing->count; file++) {
        if (enter_folder_of(file, folder))
            TRY(read_commits(folder, &commits));
        if (json_object_size(commits.jobs) == 0 || file->role != ROLE_PART)
            continue;
        const char *name = base_name(file->name), *tid = strstr(name, "-tid-");
        char job[NAME_MAX + 1] = "";
        if (tid)
            sscanf(tid, "-tid-%255[0-9]", job);
        const bool is_added = json_object_get(commits.added, name);
        if (json_object_get(commits.removed, name) ||
            (!is_added && json_object_get(commits.jobs, job)))
            file->role = ROLE_UNCOMMITTED;
        else if (!is_added && !tid)
            return REFUSE("no _committed_ file beside %s lists it, so a failed job may have left "
                          "it; " STRAY_ADVICE,
                          file->path);
    }
    return STATUS_OK;
}
