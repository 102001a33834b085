// Samples of both tables in which every cell is one of a few bins. All ranks hold the same ones,
// whatever their number, and what is learned from them rests on counts alone.
#pragma once

#include "stats/bins.h"
#include "train/data.h"

enum { BIN_COUNT = 32, MISSING_BIN = BIN_COUNT - 1, MAX_SAMPLED_ROWS = 8192 };

// Rows of a table, fewer if it is wide, with layout_value in each column's first cell.
typedef struct {
    const InputLayout *layout;
    int rows;
    float *cells;
    float *targets; // NULL if the table has none
} ValueSample;

static inline float *sample_cell(ValueSample sample, int64_t row, int column) {
    return sample.cells + row * sample.layout->row_cells +
           sample.layout->columns[column].first_cell;
}

// Collective. Every rank gets the same rows, in the arena. Those without a label teach nothing, and
// are left out unless hardly any has one.
Status sample_values(Comm comm, const TrainingData *data, const Examples *table, RandomKey key,
                     Arena *arena, ValueSample *sample);

// A column's values that are not missing, in rising order. Returns their number.
int sample_sorted(ValueSample sample, int column, double *sorted);

typedef struct {
    int rows;
    uint8_t *bins; // [columns][rows]
} BinnedSample;

// A number's first and last bins are beyond most training values.
typedef struct {
    int column_count;
    BinMapper *mappers;
    BinnedSample train, test;
} BinnedPair;

static inline uint8_t *binned_column(BinnedSample rows, int column) {
    return rows.bins + (int64_t)column * rows.rows;
}

// Collective. The rows behind one side of binned_pair_draw, in the arena.
Status binned_pair_values(Comm comm, const TrainingData *data, bool is_test, uint64_t seed,
                          Arena *arena, ValueSample *sample);

// Collective. The arena owns the result's arrays.
Status binned_pair_draw(Comm comm, const TrainingData *data, uint64_t seed, Arena *arena,
                        BinnedPair *pair);

// The rows in each bin.
typedef struct {
    double of[BIN_COUNT];
} BinCounts;

double all_rows(const BinCounts *counts);
BinCounts binned_counts(BinnedSample rows, int column);

// Adds each row to table[its group], in the bin that it has in this column.
void count_pairs(BinnedSample rows, const uint8_t *groups, int column, BinCounts *table);

// How far apart two sets of counts lie among the cells that are present, beyond what chance would
// give. A small shift of a normal column gives its size in deviations, and no overlap gives 2.
double bins_distance(const BinCounts *a, const BinCounts *b);

// That between the two tables.
double column_distance(const BinnedPair *pair, int column);

// The standard error of the gap between shares p of n rows and q of t rows, were their rates equal.
static inline double proportion_gap_error(double p, double n, double q, double t) {
    const double both = (n * p + t * q) / (n + t);
    return sqrt(both * (1 - both) * (1 / n + 1 / t));
}
