// Each cell of two tables as the number of a bin. Bins follow the ranks of the pooled rows and
// never look at which table a row is in, so neither outliers nor scaling affect a test on them.
#pragma once

#include "mmd/encoded_pair.h"

// Bin 0 is for missing cells. A number's other bins are in order.
enum { MAX_BINS = 128, MISSING_BIN = 0 };

// Terms of several columns see each in a few groups of bins.
enum { GROUPS = 5 };

enum { BIN_TILE_ROWS = 512 };

typedef struct {
    bool is_number;
    int count;
    uint8_t groups[MAX_BINS]; // a number's quartiles and missing cells, or the commonest levels and
                              // the rest
    uint8_t is_high[MAX_BINS];   // above a number's median
    double group_scores[GROUPS]; // with a mean of 0 over the rows
    double entropy;              // of the groups
} ColumnBins;

typedef struct {
    RowRange train, test;
    int column_count; // the encoder's sources
    ColumnBins *columns;
    // This rank's training rows and then its test rows, BIN_TILE_ROWS at a time. Each row of the
    // spool is the bins of one tile, as [column_count][its rows].
    Spool *tiles;
} BinnedTables;

// Collective. Numbers that differ only as float32 and float64 share a bin. The arena owns the
// arrays.
Status bin_tables(const Job *job, const EncodedPair *pair, Arena *arena, BinnedTables *binned);

// Local. The share of a number's present cells that lie below the middle of each bin.
void middle_ranks(int bin_count, const double *rows_in_bins, double *ranks);
