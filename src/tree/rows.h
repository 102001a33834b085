// Rows as the learners read them: a byte for each cell, in tiles, in memory or in the spool.
//
// A hash of its global number gives each row one of SLOT_COUNT slots, and a rank keeps the rows of
// a slot together. So a run of slots is a random sample that is quick to read, is spread over all
// the ranks, and is the same on any number of them. The first slots are held out, cluster by
// cluster.
#pragma once

#include "base/isa.h"
#include "job/job.h"
#include "tree/columns.h"

enum { BINNED_TILE = 512, SLOT_COUNT = 1024 };

typedef struct {
    float labels[BINNED_TILE], weights[BINNED_TILE], offsets[BINNED_TILE];
    uint8_t bins[]; // [columns][BINNED_TILE]
} BinnedTile;

static inline const uint8_t *tile_column(const uint8_t *bins, int column) {
    return bins + (int64_t)column * BINNED_TILE;
}

static inline int64_t binned_tile_bytes(int columns) {
    return (int64_t)sizeof(BinnedTile) + (int64_t)columns * BINNED_TILE;
}

// Local. Fills a tile's bins from up to BINNED_TILE rows of cells.
void bin_rows(BinnedColumns columns, const float *cells, int width, int count, uint8_t *bins);

typedef enum { SOME_HELD_OUT, NONE_HELD_OUT, ALL_HELD_OUT } HeldOutRows;

// Some rows of a table. A row is drawn with a chance of `rate` times its weight, and then weighs
// `scale` times its weight over that chance. So light rows are thinned, and heavy ones all kept.
typedef struct {
    const RowMatrix *cells;
    const double *weights; // of this rank's rows; NULL for 1
    RandomKey key;
    double rate, scale;
    const float *labels; // of this rank's rows, where NaN is not drawn; if NULL, all have `label`
    float label;
    // Optional. The scores from which the listed rows of this rank start.
    void (*find_offsets)(void *context, const int64_t *rows, int count, float *offsets);
    // Optional. Makes cells missing in a copy of the listed rows.
    void (*hide)(void *context, const int64_t *rows, int count, float *cells);
    void *context;
    HeldOutRows held_out;
} RowDraw;

// Local. Lists up to `room` drawn rows from *next on, with their weights, and moves *next past
// them.
int draw_rows(const RowDraw *draw, int64_t *next, int room, int64_t *rows, float *weights);

// Collective. Sets the rate at which at most about so many rows are drawn, and the scale at which
// their weights sum to their effective number, which is the evidence that they hold. Returns that.
double draw_at_most(Comm comm, double rows, RowDraw *draw);

typedef struct {
    Comm comm;
    Isa isa;
    SpoolFile *spool_file;
    BinnedColumns columns;
    int held_out_slots;
    double total_rows, heaviest;
    double fitted_weight, held_out_weight; // over all ranks
    int64_t tile_count, segment_count;
    int32_t *starts; // [segment_count][SLOT_COUNT + 1]
    Spool *tiles;
} BinnedRows;

// Collective. The result borrows the columns, and the arena owns the rest.
Status binned_rows_create(const Job *job, BinnedColumns columns, const RowDraw *draws,
                          int draw_count, double held_out_share, Arena *arena, BinnedRows *rows);

// Local. The rows of bins[columns][count], in that order and for this rank alone. Each weighs 1,
// none is held out, and the labels are left for the caller. Check arena_status afterwards.
BinnedRows binned_rows_of_sample(BinnedColumns columns, const uint8_t *bins, int count,
                                 Arena *arena);

// The memory that a rank needs, apart from its tiles.
double binned_rows_bytes(double own_rows, int columns);

// Local. A spool with so many bytes for each tile. Check arena_status afterwards.
Spool *spool_beside(const BinnedRows *rows, int64_t tile_bytes, Arena *arena);

// Slots beyond the last go on from the first that is not held out.
typedef struct {
    int first, end;
} Slots;

static inline Slots all_slots(void) {
    return (Slots){0, SLOT_COUNT};
}

static inline Slots held_out_slots(const BinnedRows *rows) {
    return (Slots){0, rows->held_out_slots};
}

static inline Slots fitted_slots(const BinnedRows *rows) {
    return (Slots){rows->held_out_slots, SLOT_COUNT};
}

// A share of those, which starts at a place from 0 to 1 among them.
Slots some_fitted_slots(const BinnedRows *rows, double start, double share);

// Some rows of a tile.
typedef struct {
    Isa isa;
    const uint8_t *bins;
    int begin, end;
    int64_t ahead; // bytes to the next tile, which is likely to be read next
} TileRows;

// A column's cells. The CPU does not foresee the jump to those of the next tile, so they are
// fetched.
static inline const uint8_t *column_ahead(TileRows rows, int column) {
    const uint8_t *cells = tile_column(rows.bins, column);
    for (int line = 0; line < BINNED_TILE; line += 64)
        __builtin_prefetch(cells + rows.ahead + line, 0, 2);
    return cells;
}

// This rank's rows of some slots, a part of a tile at a time:
//
//     for (Stretch stretch = {.rows = rows, .slots = slots}; stretch_next(&stretch);)
//         for (int i = stretch.begin; i < stretch.end; i++)
typedef struct {
    const BinnedRows *rows;
    Slots slots;
    int64_t piece, next, stop;
    int64_t index; // of the tile
    const BinnedTile *tile;
    int begin, end;
} Stretch;

bool stretch_next(Stretch *stretch);

static inline TileRows stretch_rows(const Stretch *stretch) {
    return (TileRows){stretch->rows->isa, stretch->tile->bins, stretch->begin, stretch->end,
                      binned_tile_bytes(stretch->rows->columns.count)};
}
