#include "table/cells/levels.h"

// A level as it travels, followed by its name.
typedef struct {
    int set, length;
    int64_t count;
} Label;

// Returns the size, and only measures when `parcel` is NULL.
static int64_t pack(const LevelSet *sets, int count, char *parcel) {
    int64_t size = 0;
    for (int s = 0; s < count; s++) {
        for (int i = 0; i < sets[s].count && !sets[s].is_full; i++) {
            const Level *level = &sets[s].levels[i];
            if (parcel) {
                memcpy(parcel + size, &(Label){s, level->name.length, level->count}, sizeof(Label));
                memcpy(parcel + size + sizeof(Label), level->name.text, level->name.length);
            }
            size += (int64_t)sizeof(Label) + level->name.length;
        }
    }
    return size;
}

static void unpack(LevelSet *sets, const char *parcel, int64_t size) {
    Label label;
    for (int64_t at = 0; at < size; at += (int64_t)sizeof label + label.length) {
        memcpy(&label, parcel + at, sizeof label);
        levels_add(&sets[label.set], (Span){parcel + at + sizeof label, label.length}, label.count);
    }
}

static Status exchange(Comm comm, LevelSet *sets, int count) {
    SCOPED_ARENA(scratch);
    for (int s = 0; s < count; s++)
        sets[s].is_full = comm_any(comm, sets[s].is_full);
    const int64_t own_size = pack(sets, count, NULL);
    char *own = ARENA_ARRAY(&scratch, char, own_size);
    char *other = ARENA_ARRAY(&scratch, char, (int64_t)comm_max(comm, (double)own_size));
    TRY(comm_agree(comm, arena_status(&scratch)));
    pack(sets, count, own);
    for (int root = 0; root < comm.size; root++) {
        int64_t size = own_size;
        comm_broadcast(comm, &size, sizeof size, root);
        comm_broadcast(comm, root == comm.rank ? own : other, size, root);
        if (root != comm.rank)
            unpack(sets, other, size);
    }
    return STATUS_OK;
}

Status levels_pool(Comm comm, LevelSet *sets, int count) {
    if (comm.size > 1 && count > 0)
        TRY(exchange(comm, sets, count));
    Status status = STATUS_OK;
    for (int s = 0; s < count; s++) {
        levels_sort(&sets[s]);
        if (sets[s].is_out_of_memory)
            status = FAIL("out of memory for the different values of a column; --drop columns of "
                          "ids and free text");
    }
    return comm_agree(comm, status);
}
