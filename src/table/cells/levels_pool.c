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

static Status share_fullness(Comm comm, LevelSet *sets, int count) {
    SCOPED_ARENA(scratch);
    bool *are_full = ARENA_ARRAY(&scratch, bool, count);
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (int s = 0; s < count; s++)
        are_full[s] = sets[s].is_full;
    comm_reduce_all(comm, are_full, count, MPI_C_BOOL, MPI_LOR);
    for (int s = 0; s < count; s++)
        sets[s].is_full = are_full[s];
    return STATUS_OK;
}

// Each level marks one bit, so the marks of all ranks never outnumber their different levels. That
// finds a column of ids full without moving any, unless it is just over the limit.
static Status count_marks(Comm comm, LevelSet *set) {
    enum { WORDS = TABLE_MAX_LEVELS / 8 };
    SCOPED_ARENA(scratch);
    uint64_t *marks = ARENA_ARRAY(&scratch, uint64_t, WORDS);
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (int i = 0; i < set->count; i++)
        marks[set->levels[i].hash / 64 % WORDS] |= 1ULL << set->levels[i].hash % 64;
    comm_reduce_all(comm, marks, WORDS, MPI_UINT64_T, MPI_BOR);
    int64_t count = 0;
    for (int i = 0; i < WORDS; i++)
        count += __builtin_popcountll(marks[i]);
    set->is_full = count > TABLE_MAX_LEVELS;
    return STATUS_OK;
}

static Status find_full_sets(Comm comm, LevelSet *sets, int count) {
    TRY(share_fullness(comm, sets, count));
    SCOPED_ARENA(scratch);
    int64_t *levels = ARENA_ARRAY(&scratch, int64_t, count);
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (int s = 0; s < count; s++)
        levels[s] = sets[s].count;
    comm_reduce_all(comm, levels, count, MPI_INT64_T, MPI_SUM);
    for (int s = 0; s < count; s++)
        if (!sets[s].is_full && levels[s] > TABLE_MAX_LEVELS)
            TRY(count_marks(comm, &sets[s]));
    return STATUS_OK;
}

// One level of a binomial tree, whose root, rank 0, ends with the union.
static Status merge_neighbours(Comm comm, LevelSet *sets, int count, int distance) {
    const bool sends = comm.rank % (2 * distance) == distance;
    const bool receives = comm.rank % (2 * distance) == 0 && comm.rank + distance < comm.size;
    const int parent = comm.rank - distance, child = comm.rank + distance;
    int64_t sent = sends ? pack(sets, count, NULL) : 0, received = 0;
    comm_send_and_receive(comm, &sent, sends ? sizeof sent : 0, parent, &received,
                          receives ? sizeof received : 0, child);
    SCOPED_ARENA(scratch);
    char *parcel = ARENA_ARRAY(&scratch, char, sent + received);
    TRY(comm_agree(comm, arena_status(&scratch)));
    if (sends)
        pack(sets, count, parcel);
    comm_send_and_receive(comm, parcel, sent, parent, parcel, received, child);
    unpack(sets, parcel, received);
    return STATUS_OK;
}

// The other ranks keep their sets, into which callers may point, and only forget the counts.
static Status spread_union(Comm comm, LevelSet *sets, int count) {
    int64_t size = comm.rank == 0 ? pack(sets, count, NULL) : 0;
    SCOPED_ARENA(scratch);
    char *parcel = ARENA_ARRAY(&scratch, char, size);
    if (parcel && comm.rank == 0)
        pack(sets, count, parcel);
    TRY(comm_broadcast_bytes(comm, 0, &scratch, &parcel, &size));
    if (comm.rank == 0)
        return STATUS_OK;
    for (int s = 0; s < count; s++)
        for (int i = 0; i < sets[s].count; i++)
            sets[s].levels[i].count = 0;
    unpack(sets, parcel, size);
    return STATUS_OK;
}

static Status exchange(Comm comm, LevelSet *sets, int count) {
    TRY(find_full_sets(comm, sets, count));
    for (int distance = 1; distance < comm.size; distance *= 2)
        TRY(merge_neighbours(comm, sets, count, distance));
    TRY(share_fullness(comm, sets, count));
    return spread_union(comm, sets, count);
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
