#include "comm/select.h"

// A radix search for the last key that is chosen, one byte at a time.
void select_largest(Comm comm, const uint32_t *keys, int64_t count, int64_t wanted, bool *chosen) {
    uint32_t threshold = 0, known = 0;
    int64_t own_ties = 0;
    for (int shift = 24; shift >= 0; shift -= 8) {
        int64_t own[256] = {0}, all[256];
        for (int64_t i = 0; i < count; i++)
            if ((keys[i] & known) == threshold)
                own[keys[i] >> shift & 255]++;
        memcpy(all, own, sizeof all);
        comm_reduce_all(comm, all, 256, MPI_INT64_T, MPI_SUM);
        // Keys with a larger byte here are all chosen, and no longer wanted.
        uint32_t byte = 255;
        for (; byte > 0 && all[byte] < wanted; byte--)
            wanted -= all[byte];
        threshold |= byte << shift;
        known |= 255U << shift;
        own_ties = own[byte];
    }
    int64_t ties_left = wanted - comm_sum_below(comm, own_ties);
    for (int64_t i = 0; i < count; i++)
        if (keys[i] > threshold || (keys[i] == threshold && threshold > 0 && ties_left-- > 0))
            chosen[i] = true;
}

int list_chosen(Comm comm, RowRange own, const bool *chosen, int64_t *rows) {
    int64_t count = 0;
    for (int64_t i = 0; i < own.count; i++)
        count += chosen[i];
    const int total = (int)comm_sum_i64(comm, count);
    memset(rows, 0, total * sizeof *rows);
    for (int64_t i = 0, at = comm_sum_below(comm, count); i < own.count; i++)
        if (chosen[i])
            rows[at++] = own.first + i;
    comm_reduce_all(comm, rows, total, MPI_INT64_T, MPI_SUM);
    return total;
}
