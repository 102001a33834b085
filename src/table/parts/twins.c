// Only parts with equal counts of bytes and rows are opened, and only one block of each is read
// unless those agree too.
#include "table/parts/parts.h"

#include "table/cells/levels.h"
#include "table/parts/strays.h"

#include <stdio.h>
#include <stdlib.h>

// Fewer rows, or one column of labels or weights, may well be the same by chance.
enum { FEWEST_ROWS = 10, BLOCK_BYTES = 4096 };

typedef struct {
    struct {
        int64_t bytes, rows;
        uint64_t folders, middle; // hashes
    } key;
    const PartFile *file;
} Suspect;

static int compare_keys(const Suspect *a, const Suspect *b) {
    return memcmp(&a->key, &b->key, sizeof a->key);
}

static int compare_suspects(const void *a, const void *b) {
    const Suspect *first = a, *second = b;
    const int order = compare_keys(first, second);
    return order ? order : strcmp(first->file->name, second->file->name);
}

// Under other key=value folders, the same bytes are other rows.
static uint64_t hash_folders(const char *name) {
    uint64_t hash = 0;
    for (HiveFolder folder; hive_next(&name, &folder);)
        hash = 31 * hash + span_hash(span_of(folder.value));
    return hash;
}

static void close_file(FILE **file) {
    if (*file)
        fclose(*file);
}

static uint64_t hash_middle(const PartFile *part) {
    SCOPED(close_file) FILE *file = fopen(part->path, "rbe");
    char block[BLOCK_BYTES];
    if (!file || fseek(file, max_i64(part->bytes - BLOCK_BYTES, 0) / 2, SEEK_SET) != 0)
        return 0;
    return span_hash((Span){block, (int)fread(block, 1, sizeof block, file)});
}

static bool have_same_bytes(const PartFile *a, const PartFile *b) {
    SCOPED(close_file) FILE *first = fopen(a->path, "rbe");
    SCOPED(close_file) FILE *second = fopen(b->path, "rbe");
    char blocks[2][BLOCK_BYTES];
    for (int64_t left = a->bytes; left > 0; left -= BLOCK_BYTES) {
        const size_t size = min_i64(left, BLOCK_BYTES);
        if (!first || !second || fread(blocks[0], size, 1, first) != 1 ||
            fread(blocks[1], size, 1, second) != 1 || memcmp(blocks[0], blocks[1], size) != 0)
            return false;
    }
    return true;
}

Status parts_refuse_twins(const Parts *parts) {
    SCOPED_ARENA(scratch);
    Suspect *suspects = ARENA_ARRAY(&scratch, Suspect, parts->listing.count);
    TRY(arena_status(&scratch));
    int64_t count = 0, alike = 0;
    for (int64_t p = 0; p < parts->listing.count && parts->stored_count > 1; p++) {
        const PartFile *file = &parts->listing.files[p];
        const int64_t rows = parts->metadata[p].rows;
        if (rows >= FEWEST_ROWS)
            suspects[count++] = (Suspect){{file->bytes, rows, hash_folders(file->name), 0}, file};
    }
    qsort(suspects, count, sizeof *suspects, compare_suspects);
    for (int64_t first = 0; first < count; first += alike) {
        Suspect *group = suspects + first;
        for (alike = 1; first + alike < count && compare_keys(group, group + alike) == 0;)
            alike++;
        for (int64_t i = 0; i < alike && alike > 1; i++)
            group[i].key.middle = hash_middle(group[i].file);
        qsort(group, alike, sizeof *group, compare_suspects);
        for (int64_t i = 1; i < alike; i++)
            if (compare_keys(&group[i - 1], &group[i]) == 0 &&
                have_same_bytes(group[i - 1].file, group[i].file))
                return REFUSE(
                    "%s and %s are the same, so their rows would count twice; " STRAY_ADVICE,
                    group[i - 1].file->path, group[i].file->path);
    }
    return STATUS_OK;
}
