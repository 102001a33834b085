// The columns of a frame, each cut into bins that fit in a byte.
#pragma once

#include "base/random.h"
#include "encode/encoder.h"
#include "stats/bins.h"

enum { BYTE_BINS = 256, MAX_BINNED_COLUMNS = 512 };

// It holds no pointers. The mapper's bins come first, and the last bin is for missing cells.
typedef struct {
    int source; // among the frame's cells
    BinMapper mapper;
    float shares[BYTE_BINS]; // of the sampled rows
    float values[BYTE_BINS]; // of a number, standardised and with short tails
    float contrast; // how much it differs between the tables: χ² less its expectation, or 0 for
                    // chance
} BinnedColumn;

typedef struct {
    int count;
    BinnedColumn *of;
} BinnedColumns;

static inline int column_bins(const BinnedColumn *column) {
    return column->mapper.missing_bin + 1;
}

// Collective. Chooses bins from a sample of the cells of two tables, of which the second may be
// NULL. Constant columns are left out, and so are those of a very wide table that differ least.
// Without an encoder, every column is a number. The arena owns the result.
Status binned_columns_fit(Comm comm, const RowMatrix *const tables[2], const Encoder *encoder,
                          RandomKey key, Arena *arena, BinnedColumns *columns);

// Collective. The same for one table whose rows on this rank have these labels, which are numbers,
// or classes if there are any. The contrast is how much they differ between a column's bins.
Status binned_columns_fit_to_labels(Comm comm, const RowMatrix *table, const float *labels,
                                    int classes, const Encoder *encoder, RandomKey key,
                                    Arena *arena, BinnedColumns *columns);

double binned_columns_bytes(double rows, int width);

// Local. Whether columns that were read from a file are safe for rows of this width.
bool binned_columns_are_valid(BinnedColumns columns, int width);
