// The number and size of a table's clusters, from those of a sample of its rows, which are counted
// over the whole table. A table of up to 16,384 rows is counted exactly.
#pragma once

#include "comm/partition.h"

#include <string.h>

typedef struct {
    double count;
    double size;       // Σm²/Σm; under weights, Σ(a cluster's weight)² / Σ(a row's weight)²
    double unevenness; // of the clusters of several rows: Σm²/Σm over their mean size
} Census;

// The hash of a row that is a draw of its own. A short text's is mixed from a small number too, so
// this one's bits are turned over.
static inline uint32_t lone_row_hash(int table, int64_t row) {
    return (uint32_t)mix_bits(~(2 * (uint64_t)row + table));
}

// The same for rows of equal cells.
static inline uint32_t cells_hash(const float *row, int width) {
    uint64_t hash = 0;
    for (int c = 0; c < width; c++) {
        const float cell = isnan(row[c]) ? INFINITY : row[c] + 0.0F;
        uint32_t bits;
        memcpy(&bits, &cell, sizeof bits);
        hash = mix_bits(hash + bits + 1);
    }
    return (uint32_t)hash;
}

// Collective. As in RowMatrix, for rows that all have one cluster.
static inline uint64_t only_cluster_of(Comm comm, RowRange rows, const uint32_t *clusters) {
    return (uint64_t)comm_max(comm, rows.count > 0 ? 1.0 + clusters[0] : 0);
}

// Collective, with the same bits on any ranks. `clusters` has a hash for each of this rank's rows.
Status census_take(Comm comm, const RowMatrix *rows, const uint32_t *clusters, uint64_t seed,
                   Census *census);

// The shares of a table's rows whose cluster has another row in it, and a row in the other table.
typedef struct {
    double within, across;
} Repeats;

// Collective. Both have clusters, unless the other has no rows.
Status census_repeats(Comm comm, const RowMatrix *rows, const RowMatrix *other, uint64_t seed,
                      Repeats *repeats);

// Collective. Gives each row a hash of its own where far more rows share one than usual. Those have
// a common value, such as a default record's.
Status census_dissolve_common(Comm comm, const RowMatrix *rows, int table, uint64_t seed,
                              uint32_t *clusters);
