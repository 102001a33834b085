#include "table/parts/strays.h"

#include "base/numbers.h"
#include "base/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COPY_WORD "(copy|kopie|copie|copia|backup|bak|bkp|old|orig|original|tmp|temp)"

// What people, desktops and browsers add to the name of a file or a folder when they copy it. The
// second group of each is the mark.
static const char *const copy_marks[] = {
    "([^/])([ ._(-]+" COPY_WORD "[ _0-9()-]*| ?\\([0-9]+\\)| \\([^/]*conflict[^/]*\\))([./]|$)",
    "(^|/)(" COPY_WORD "( of |s?[ _0-9-]*/|[ _-]))",
    // "Copy" in any language, or a number. In a key=value folder these are part of the value.
    "(^[^/=]+|/[^/=]+)( - [^./]+| [2-9])([./]|$)"};

static const char *const table_endings[] = {".csv", ".tsv", ".txt",  ".tab",     ".psv",  ".dat",
                                            ".npy", ".h5",  ".hdf5", ".parquet", ".parq", ".pq"};

// What follows a part's whole name in that of a file that only goes with it.
static const char *const backup_endings[] = {"~", ".bak", ".bkp", ".backup", ".orig", ".old"};
static const char *const sidecar_endings[] = {
    ".metadata", ".md5", ".sha1", ".sha256", ".sha512", ".manifest", ".lock", ":Zone.Identifier"};
static const char *const unfinished_endings[] = {"._COPYING_",  ".tmp",     ".temp",
                                                 ".inprogress", ".partial", ".filepart",
                                                 ".crdownload", ".download"};

#define ENDING_AMONG(name, endings) ending_among(name, endings, LENGTH_OF(endings))

// The length of the ending that the name has, or 0.
static int ending_among(const char *name, const char *const *endings, int count) {
    for (int i = 0; i < count; i++)
        if (text_ends_with(name, endings[i]))
            return (int)strlen(endings[i]);
    return 0;
}

static bool has_original(const Listing *listing, const PartFile *file, int ending_length) {
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%.*s", (int)strlen(file->name) - ending_length, file->name);
    return ending_length > 0 && listing_find(listing, name);
}

static FileRole role_by_name(const Listing *listing, const PartFile *file) {
    static const char *const bookkeeping[] = {"~$*", "#*#", "manifest", "manifest.json"};
    for (int i = 0; i < LENGTH_OF(bookkeeping); i++)
        if (fnmatch(bookkeeping[i], base_name(file->name), FNM_CASEFOLD) == 0)
            return ROLE_SIDECAR;
    if (has_original(listing, file, ENDING_AMONG(file->name, sidecar_endings)))
        return ROLE_SIDECAR;
    if (has_original(listing, file, ENDING_AMONG(file->name, backup_endings)))
        return ROLE_BACKUP;
    return has_original(listing, file, ENDING_AMONG(file->name, unfinished_endings))
               ? ROLE_UNFINISHED
               : ROLE_PART;
}

static int compare_inodes(const void *a, const void *b) {
    const PartFile *first = *(PartFile *const *)a, *second = *(PartFile *const *)b;
    return memcmp(first->inode, second->inode, sizeof first->inode);
}

// A link counts unless the file that it leads to is itself a part.
static Status find_links(Listing *listing) {
    SCOPED_ARENA(scratch);
    PartFile **files = ARENA_ARRAY(&scratch, PartFile *, listing->count);
    TRY(arena_status(&scratch));
    int64_t count = 0;
    for (int64_t i = 0; i < listing->count; i++)
        if (listing->files[i].role == ROLE_PART)
            files[count++] = &listing->files[i];
    qsort(files, count, sizeof(PartFile *), compare_inodes);
    char root[PATH_MAX], real[PATH_MAX];
    for (int64_t i = 0; i < count; i++) {
        PartFile *file = files[i];
        const bool is_shared = (i > 0 && compare_inodes(&files[i - 1], &files[i]) == 0) ||
                               (i + 1 < count && compare_inodes(&files[i + 1], &files[i]) == 0);
        if (!is_shared || !realpath(listing->folder, root) || !realpath(file->path, real))
            continue;
        const size_t length = strlen(root);
        const PartFile *target = strncmp(real, root, length) == 0 && real[length] == '/'
                                     ? listing_find(listing, real + length + 1)
                                     : NULL;
        if (target && target != file && target->role == ROLE_PART)
            file->role = ROLE_LINK;
    }
    return STATUS_OK;
}

// A name without .gz, cut where its ending begins. Digits are no ending, but a part's number.
typedef struct {
    char stem[PATH_MAX];
    char kind[NAME_MAX + 1]; // the ending, except that all those of tables are one
} NameParts;

static void split_name(const char *name, NameParts *split) {
    snprintf(split->stem, PATH_MAX, "%.*s", (int)strlen(name) - 3 * text_ends_with(name, ".gz"),
             name);
    char *dot = strrchr(split->stem + (base_name(name) - name), '.');
    const bool is_table = ENDING_AMONG(split->stem, table_endings) > 0;
    const bool has_ending = dot && isalpha((unsigned char)dot[1 + (dot[1] == '_')]);
    snprintf(split->kind, sizeof split->kind, "%s",
             is_table                    ? "table"
             : has_ending                ? dot
             : text_ends_with(name, "~") ? "~"
                                         : "");
    if (is_table && dot)
        *dot = '\0';
}

// The same name with another ending, packed or not.
static const PartFile *find_namesake(const Listing *listing, const PartFile *file,
                                     const char *stem) {
    const size_t length = strlen(stem);
    const PartFile *end = listing->files + listing->count;
    char start[PATH_MAX + 1];
    snprintf(start, sizeof start, "%s.", stem);
    NameParts other;
    for (const PartFile *next = listing_seek(listing, start);
         next < end && strncmp(next->name, start, length + 1) == 0; next++) {
        split_name(next->name, &other);
        if (next != file && next->role == ROLE_PART && strcmp(other.stem, stem) == 0)
            return next;
    }
    return NULL;
}

// One job gives all its parts one ending, whichever that is.
static Status check_endings(const Listing *listing) {
    const PartFile *first = NULL;
    NameParts usual, own;
    for (const PartFile *file = listing->files; file < listing->files + listing->count; file++) {
        if (file->role != ROLE_PART)
            continue;
        if (ENDING_AMONG(file->name, unfinished_endings))
            return REFUSE("%s seems to be still on its way, so rows would be missing; wait for "
                          "it, " STRAY_ADVICE,
                          file->path);
        if (file->bytes == 0)
            continue;
        split_name(file->name, &own);
        const PartFile *namesake = find_namesake(listing, file, own.stem);
        if (namesake && namesake->bytes > 0)
            return REFUSE("%s and %s seem to be one part in two forms; " STRAY_ADVICE, file->path,
                          namesake->path);
        if (!first)
            first = file, usual = own;
        if (strcmp(own.kind, usual.kind) != 0)
            return REFUSE("%s and %s have different endings, so one may be no part; " STRAY_ADVICE,
                          first->path, file->path);
    }
    return STATUS_OK;
}

// The part whose name is the file's without a mark. A folder's copy may hold other names.
static const PartFile *find_original(const Listing *listing, const PartFile *file,
                                     const regex_t *mark) {
    regmatch_t groups[3];
    for (const char *at = file->name;
         regexec(mark, at, 3, groups, at == file->name ? 0 : REG_NOTBOL) == 0;
         at += groups[2].rm_eo - 1) {
        const int start = (int)(at - file->name) + groups[2].rm_so;
        const char *rest = at + groups[2].rm_eo;
        const bool is_folder = rest[0] == '/';
        char name[PATH_MAX];
        snprintf(name, sizeof name, "%.*s%s", start, file->name, is_folder ? "/" : rest);
        const PartFile *found = listing_seek(listing, name);
        if (found < listing->files + listing->count && found->role == ROLE_PART &&
            strncmp(found->name, name, strlen(name) + !is_folder) == 0)
            return found;
    }
    return NULL;
}

// Such a file may as well be a later download, with rows of its own.
static Status check_copies(const Listing *listing, const char *pattern) {
    regex_t mark;
    if (regcomp(&mark, pattern, REG_EXTENDED | REG_ICASE) != 0)
        return FAIL("out of memory listing %s", listing->folder);
    Status status = STATUS_OK;
    for (int64_t i = 0; i < listing->count && status == STATUS_OK; i++) {
        const PartFile *file = &listing->files[i];
        const PartFile *original =
            file->role == ROLE_PART ? find_original(listing, file, &mark) : NULL;
        if (original)
            status =
                REFUSE("%s is named like a copy of %s; " STRAY_ADVICE, file->path, original->path);
    }
    regfree(&mark);
    return status;
}

// Such a folder's files need not have the names of the live parts.
static Status check_shelved(const Listing *listing) {
    regex_t shelf;
    if (regcomp(&shelf,
                "(^|/)([^/=]*[ ._-])?(" COPY_WORD "s?|archive[sd]?|archiv|trash|previous|obsolete|"
                "deprecated|superseded)[ ._0-9()-]*/",
                REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0)
        return FAIL("out of memory listing %s", listing->folder);
    bool has_ages = false; // old/ beside young/ is a group of people
    for (int64_t i = 0; i < listing->count; i++)
        has_ages |= strcasestr(listing->files[i].name, "young") != NULL;
    const PartFile *firsts[2] = {NULL, NULL}; // live, and shelved
    for (const PartFile *file = listing->files; file < listing->files + listing->count; file++) {
        const bool is_shelved = regexec(&shelf, file->name, 0, NULL, 0) == 0 &&
                                !(has_ages && strcasestr(file->name, "old"));
        if (file->role == ROLE_PART && file->bytes > 0 && !firsts[is_shelved])
            firsts[is_shelved] = file;
    }
    regfree(&shelf);
    return firsts[0] && firsts[1]
               ? REFUSE("%s is in a folder that is named as if it held no live parts, unlike "
                        "%s; " STRAY_ADVICE,
                        firsts[1]->path, firsts[0]->path)
               : STATUS_OK;
}

Status strays_find_certain(Listing *listing) {
    for (PartFile *file = listing->files; file < listing->files + listing->count; file++)
        file->role = role_by_name(listing, file);
    return find_links(listing);
}

Status strays_refuse_doubtful(const Listing *listing) {
    TRY(check_endings(listing));
    for (int i = 0; i < LENGTH_OF(copy_marks); i++)
        TRY(check_copies(listing, copy_marks[i]));
    return check_shelved(listing);
}
