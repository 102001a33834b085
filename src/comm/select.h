// Finding the rows with the largest keys, without moving the keys.
#pragma once

#include "comm/partition.h"

#include <string.h>

// Keys of 0 are never chosen.
static inline uint32_t key_in_order_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits >> 31 ? ~bits : bits | 0x80000000U;
}

// Collective. Sets `chosen` for the `wanted` rows of all ranks with the largest keys, or for as
// many as there are. Ties go to the first rows, so the number of ranks does not change the choice.
void select_largest(Comm comm, const uint32_t *keys, int64_t count, int64_t wanted, bool *chosen);

// Collective. Gives every rank the global numbers of the chosen rows, in order, and their count.
int list_chosen(Comm comm, RowRange own, const bool *chosen, int64_t *rows);
