// The layout of rows in a message, for the files of this folder that move them.
#pragma once

#include "comm/partition.h"

#include <string.h>

// How many rows go to or come from each rank, and where each rank's run starts.
typedef struct {
    int *counts, *starts;
    int64_t total;
} Runs;

static inline Runs runs_alloc(Arena *arena, Comm comm) {
    return (Runs){ARENA_ARRAY(arena, int, comm.size), ARENA_ARRAY(arena, int, comm.size), 0};
}

static inline void runs_place(Runs *runs, Comm comm) {
    runs->total = 0;
    for (int rank = 0; rank < comm.size; rank++) {
        runs->starts[rank] = (int)runs->total;
        runs->total += runs->counts[rank];
    }
}

// Gives each listed row its slot in a buffer that is ordered by owner.
static inline void sort_by_owner(Comm comm, int64_t total, const int64_t *rows, int count,
                                 Runs *runs, int *slots) {
    for (int i = 0; i < count; i++)
        slots[i] = runs->counts[range_owner(total, rows[i], comm.size)]++;
    runs_place(runs, comm);
    for (int i = 0; i < count; i++)
        slots[i] += runs->starts[range_owner(total, rows[i], comm.size)];
}

static inline MPI_Datatype row_type(size_t row_bytes) {
    MPI_Datatype type;
    MPI_Type_contiguous((int)row_bytes, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    return type;
}

static inline void copy_row(size_t row_bytes, void *to, int64_t to_row, const void *from,
                            int64_t from_row) {
    memcpy((char *)to + to_row * row_bytes, (const char *)from + from_row * row_bytes, row_bytes);
}
