// The rows of a window or of the reference as counts in each column's bins and as a kernel mean,
// and how far two such profiles lie apart.
#pragma once

#include "encode/frame.h"
#include "mmd/approximate.h"
#include "tree/rows.h"

enum { PROFILE_BINS = 64, PROFILE_MISSING = PROFILE_BINS - 1 };

// What all profiles share. It borrows the encoder.
typedef struct {
    const Encoder *encoder;
    BinMapper *mappers; // [source_count]; the first and the last bin of a number lie out of range
    const float *centre;
    Landmarks landmarks;
    double coverage; // of the reference by those
} Profiler;

// Collective. The arena owns the arrays.
Status profiler_create(Job *job, const Frame frames[2], uint64_t seed, Arena *arena,
                       Profiler *profiler);

// Some of a rank's rows, with their bins.
typedef struct {
    int64_t first;
    int count;
    const float *cells;
    uint8_t *bins; // [source_count][BINNED_TILE]
} ProfileTile;

// Local. Check arena_status afterwards. The second moves on, and is false at the end.
ProfileTile profile_tile_create(const Profiler *profiler, Arena *arena);
bool profile_tile_next(const Profiler *profiler, const RowMatrix *cells, ProfileTile *tile);

typedef struct {
    double rows;
    double *counts;      // [source_count][PROFILE_BINS]
    double *kernel_sums; // [landmarks.count]
} RowProfile;

// Collective, with the same bits on any ranks. The arena owns the arrays.
Status profile_take(Comm comm, const Profiler *profiler, const RowMatrix *cells, Arena *arena,
                    RowProfile *profile);

// Local. What is left of the whole without a part of it. Check arena_status afterwards.
RowProfile profile_without(const Profiler *profiler, const RowProfile *whole,
                           const RowProfile *part, Arena *arena);

// A column's values may move, crowd into a few bins, or go missing. Each has a gauge, and after
// those of all columns comes one for the rows as a whole, which is MMD².
typedef enum { GAUGE_MOVE, GAUGE_CROWDING, GAUGE_MISSING, GAUGE_KINDS } GaugeKind;

static inline int gauge_count(const Profiler *profiler) {
    return GAUGE_KINDS * profiler->encoder->source_count + 1;
}

typedef struct {
    float value;
    float chance, dof; // its mean for independent rows without a shift, and its χ² shape then
    float size;        // from 0 to 1: Kolmogorov's distance, total variation, or MMD
} Gauge;

// Local. Fills gauge_count of them.
void profiles_compare(const Profiler *profiler, const RowProfile *window,
                      const RowProfile *reference, Gauge *gauges);

// Local. Whether nearly all of a window's cells share a bin that the reference's do not.
bool profile_is_stuck(const RowProfile *window, const RowProfile *reference, int column);
