// Random reassignments of the pooled rows to the two tables, for permutation tests. Each is drawn
// uniformly among those that keep the tables' sizes, and any rank can make any part of it.
// mmd/cluster_deal.h deals whole clusters instead.
#pragma once

#include "base/random.h"
#include "comm/partition.h"

enum { LABELS_IN_BYTE = 8, MAX_ROUND = 1024 };

typedef struct {
    int64_t hash, rows;
} DealtCluster;

typedef struct ClusterDeal {
    bool flips; // a row's bit then says that its cluster is flipped
    RowRange rows[2];
    const uint32_t *hashes[2]; // NULL where each row is a draw
    int64_t counts[2];         // of the clusters in each table
    DealtCluster *listed[2];   // in the order of their hashes; NULL if they are too many
    double correlation;        // within them, of the column where it is largest

    // Of the round in hand.
    uint8_t *bits;                     // of the listed clusters, if they are exchanged
    double contrasts[2][2][MAX_ROUND]; // by a row's table and bit
} ClusterDeal;

static inline uint64_t deal_hash(const ClusterDeal *deal, int side, int64_t own_row) {
    return deal->hashes[side]
               ? deal->hashes[side][own_row]
               : mix_bits(2 * (uint64_t)(deal->rows[side].first + own_row) + side + 1);
}

// Permutations [first, first + count), where `first` is a multiple of LABELS_IN_BYTE.
typedef struct {
    uint64_t seed;
    int64_t n_train, n_test;
    int64_t first;
    int count;
    ClusterDeal *deal; // NULL if each row is a draw
} Relabelling;

static inline int relabel_bytes(const Relabelling *relabelling) {
    return (int)divide_up(relabelling->count, LABELS_IN_BYTE);
}

// Under a deal, a row's bits are followed by a byte for its table.
static inline int relabel_stride(const Relabelling *relabelling) {
    return relabel_bytes(relabelling) + (relabelling->deal != NULL);
}

// Fills bits[count][relabel_stride] for the pooled rows from `first` on, the training rows being
// the lowest. A row's bit p is set when permutation p makes it a training row. Under a deal, the
// rows must be this rank's, and of one table.
void relabel_rows(const Relabelling *relabelling, int64_t first, int64_t count, uint8_t *bits);

// The same bits for `count` rows, kept as the bytes of a spool from its row `at` on. It is made by
// relabel_spool for rounds no larger than `largest`. Check arena_status afterwards.
Spool *relabel_spool(SpoolFile *file, Arena *arena, const Relabelling *largest, int64_t rows);
void relabel_into(const Relabelling *relabelling, int64_t first, int64_t count, Spool *bits,
                  int64_t at);

static inline const uint8_t *relabel_read(const Relabelling *relabelling, Spool *bits,
                                          int64_t first, int64_t count) {
    return spool_read(bits, first * relabel_stride(relabelling),
                      count * relabel_stride(relabelling));
}

// Turns them into contrasts[count][LABELS_IN_BYTE × relabel_bytes]: 1/n_train for a training row
// and −1/n_test for a test row, so that a permutation's biased MMD² is cᵀKc. A deal has its own.
void relabel_contrasts(const Relabelling *relabelling, const uint8_t *bits, int64_t count,
                       float *contrasts);
