// Samples of both tables in which every cell is one of a few bins. All ranks hold the same ones,
// whatever their number, and what is learned from them rests on counts alone.
#pragma once

#include "train/data.h"

enum { BIN_COUNT = 32, HOLE_BIN = BIN_COUNT - 1, MAX_SURVEYED_ROWS = 8192 };

// A number's bins lie between its marks, and the first and last are beyond most training values.
// A category has a bin for each of the levels in its marks, and one for all others.
typedef struct {
    bool is_ordered;
    int mark_count;
    float marks[BIN_COUNT];
} Binning;

typedef struct {
    int rows;
    uint8_t *bins; // [columns][rows]
} BinnedRows;

typedef struct {
    int column_count;
    Binning *binnings;
    BinnedRows train, test;
} BinnedPair;

static inline uint8_t *binned_column(BinnedRows rows, int column) {
    return rows.bins + (int64_t)column * rows.rows;
}

// The encoded number or the level's place in a stored row, or NaN for a missing cell.
float column_value(const InputLayout *layout, const float *row, int column);

int binning_find(const Binning *binning, float value);

// The rows of a sample, which are fewer for a wide table.
int surveyed_rows(const InputLayout *layout, int64_t rows);

// Collective. Gives all ranks column_value of the first `rows` rows of `sample`, as
// [columns][rows] in the arena.
Status gather_values(Comm comm, const InputLayout *layout, const RowMatrix *sample, int rows,
                     Arena *arena, float **values);

// Collective. The rows behind one side of binned_pair_draw, in the arena.
Status survey_sample(Comm comm, const TrainingData *data, bool is_test, uint64_t seed, Arena *arena,
                     Examples *sample);

// Collective. The arena owns the result's arrays.
Status binned_pair_draw(Comm comm, const TrainingData *data, uint64_t seed, Arena *arena,
                        BinnedPair *pair);

// The rows in each bin.
typedef struct {
    double of[BIN_COUNT];
} BinCounts;

BinCounts binned_counts(BinnedRows rows, int column);

// How far apart two sets of counts lie among the cells that are present, beyond what chance would
// give. A small shift of a normal column gives its size in deviations, and no overlap gives 2.
double bins_distance(const BinCounts *a, const BinCounts *b);
