// The rows of a window or of the reference as counts in each column's bins and as a kernel mean.
#pragma once

#include "encode/frame.h"
#include "mmd/approximate.h"
#include "tree/rows.h"

enum { PROFILE_BINS = 64, PROFILE_MISSING = PROFILE_BINS - 1, PROFILE_LANDMARKS = 128 };

// The column that goes most closely with a column of numbers, if any does.
typedef struct {
    int column;                  // or -1
    int8_t scores[PROFILE_BINS]; // of the first one's bins, by their ranks
} Partner;

// Where the reference has a level.
typedef enum { LEVEL_NOWHERE, LEVEL_IN_ONE_WINDOW, LEVEL_SHARED } LevelSpread;

// What all profiles share. It borrows the encoder.
typedef struct {
    const Encoder *encoder;
    BinMapper *mappers;  // [source_count]; the first and the last bin of a number lie out of range
    uint8_t **spreads;   // [source_count][its levels], or NULL for a number
    bool *is_continuous; // [source_count] it has too many values for a bin each
    int *buckets;        // [source_count] the bins that a category's other levels share
    Partner *partners;   // [source_count]
    const float *centre;
    Landmarks landmarks;
    double coverage; // of the reference by those
} Profiler;

// Collective. `windows` has that of each of this rank's reference rows, or is NULL if every row
// stands alone. The arena owns the arrays.
Status profiler_create(Job *job, const Frame frames[2], const int *windows, uint64_t seed,
                       Arena *arena, Profiler *profiler);

// Those for cells that are present. A category's last is for new levels: in a row of the reference,
// those that no other window has.
static inline int present_bins(const BinMapper *mapper) {
    return mapper->edge_count + 1 + mapper->is_category;
}

// Some of a rank's rows, with their bins.
typedef struct {
    bool is_reference;
    int64_t first;
    int count;
    const float *cells;
    uint8_t *bins; // [source_count][BINNED_TILE]
} ProfileTile;

// Local. Check arena_status afterwards. The second moves on, and is false at the end.
ProfileTile profile_tile_create(const Profiler *profiler, bool is_reference, Arena *arena);
bool profile_tile_next(const Profiler *profiler, const RowMatrix *cells, ProfileTile *tile);

// Over the rows that have both: 1, and a column's score and its partner's, their squares and
// product.
enum { PAIRED_COUNT, PAIRED_X, PAIRED_Y, PAIRED_XX, PAIRED_YY, PAIRED_XY, PAIRED_SUMS };

typedef struct {
    double rows;
    double *counts;      // [source_count][PROFILE_BINS]
    double *paired;      // [source_count][PAIRED_SUMS]
    double *kernel_sums; // [landmarks.count]
} RowProfile;

// Collective, with the same bits on any ranks. The arena owns the arrays.
Status profile_take(Comm comm, const Profiler *profiler, const RowMatrix *cells, bool is_reference,
                    Arena *arena, RowProfile *profile);

// Local. What is left of the whole without a part of it. Check arena_status afterwards.
RowProfile profile_without(const Profiler *profiler, const RowProfile *whole,
                           const RowProfile *part, Arena *arena);
