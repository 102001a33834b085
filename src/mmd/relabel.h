// Random reassignments of the pooled rows to the two tables, for permutation tests. Each is drawn
// uniformly among those that keep the tables' sizes, and any rank can make any part of it.
#pragma once

#include "base/random.h"
#include "comm/partition.h"

enum { LABELS_IN_BYTE = 8 };

// Permutations [first, first + count), where `first` is a multiple of LABELS_IN_BYTE.
typedef struct {
    uint64_t seed;
    int64_t n_train, n_test;
    int64_t first;
    int count;
} Relabelling;

static inline int relabel_bytes(const Relabelling *relabelling) {
    return (int)divide_up(relabelling->count, LABELS_IN_BYTE);
}

// Fills bits[count][relabel_bytes] for the pooled rows from `first` on, the training rows being
// the lowest. A row's bit p is set when permutation p makes it a training row.
void relabel_rows(const Relabelling *relabelling, int64_t first, int64_t count, uint8_t *bits);

// The same bits for `count` rows, kept as the bytes of a spool from its row `at` on. It is made by
// relabel_spool for rounds no larger than `largest`. Check arena_status afterwards.
Spool *relabel_spool(SpoolFile *file, Arena *arena, const Relabelling *largest, int64_t rows);
void relabel_into(const Relabelling *relabelling, int64_t first, int64_t count, Spool *bits,
                  int64_t at);

static inline const uint8_t *relabel_read(const Relabelling *relabelling, Spool *bits,
                                          int64_t first, int64_t count) {
    return spool_read(bits, first * relabel_bytes(relabelling), count * relabel_bytes(relabelling));
}

// Turns them into contrasts[count][LABELS_IN_BYTE × relabel_bytes]: 1/n_train for a training row
// and −1/n_test for a test row, so that a permutation's biased MMD² is cᵀKc.
void relabel_contrasts(const Relabelling *relabelling, const uint8_t *bits, int64_t count,
                       float *contrasts);
