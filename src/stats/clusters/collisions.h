// How often the rows of a sample of two tables agree in some columns. All functions are local.
#pragma once

#include "base/arena.h"
#include "base/numbers.h"

#include <string.h>

// Columns in which the rows of a cluster may agree.
typedef struct {
    int count;
    int *columns;
} ClusterKey;

// Equal cells have equal bits, and so have missing ones.
static inline uint32_t cell_bits(float cell) {
    uint32_t bits;
    cell += 0.0F;
    memcpy(&bits, &cell, sizeof bits);
    return isnan(cell) ? UINT32_MAX : bits;
}

static inline uint64_t key_hash(ClusterKey key, const float *row) {
    uint64_t hash = 1;
    for (int k = 0; k < key.count; k++) {
        hash = (hash ^ cell_bits(row[key.columns[k]])) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 32;
    }
    return hash;
}

typedef struct {
    uint64_t others; // the hash of a key, less one column
    float cell;      // in that column
} SplitRow;

// The first table's rows come first, and each table's are in random order.
typedef struct {
    int counts[2], width;
    float *cells; // [rows][width]

    // Left by count_collisions.
    int *groups;     // [rows] the first row that agrees with this one
    int (*sizes)[2]; // [rows] of the group that a row is the first of, in each table
    int largest[2];  // a larger group is a common value, such as 0, and no cluster

    int slot_count, *slots;
    uint64_t *hashes;
    SplitRow *split;
    double *gaps;
} CellSample;

// Check arena_status afterwards.
CellSample cell_sample_alloc(Arena *arena, const int counts[2], int width);
double cell_sample_bytes(double rows, int width);

static inline const float *sampled_row(const CellSample *sample, int row) {
    return sample->cells + (int64_t)row * sample->width;
}

static inline bool is_common_value(const CellSample *sample, int group) {
    return sample->sizes[group][0] > sample->largest[0] ||
           sample->sizes[group][1] > sample->largest[1];
}

// Pairs of rows that agree.
typedef struct {
    double within[2], across;
} Pairs;

typedef struct {
    Pairs all, rare; // the second leaves out the common values
    double values;
} Collisions;

Collisions count_collisions(CellSample *sample, ClusterKey key);

// After count_collisions for this key: the pairs of one table's rows, common values apart, that are
// one step apart in the key's first column, a number, and agree in the others.
double count_near_misses(CellSample *sample, ClusterKey key, int table);
