// A grid: a table of values for the bins of one column, or of two. All is local.
#pragma once

#include "tree/descent.h"

// A grid on one column has it twice, the second time with a single cell.
typedef struct {
    int32_t columns[2], sizes[2];
    int32_t first_cell;
    uint8_t cell_of_bin[2][BYTE_BINS];
} Grid;

typedef struct {
    const Grid *grid;
    const float *cells; // [sizes[0]][sizes[1]]
} GridTerm;

static inline int grid_cells(const Grid *grid) {
    return grid->sizes[0] * grid->sizes[1];
}

static inline int grid_cell_of(const Grid *grid, int first_bin, int second_bin) {
    return grid->cell_of_bin[0][first_bin] * grid->sizes[1] + grid->cell_of_bin[1][second_bin];
}

// A number gets up to `of_number` cells for its neighbouring bins, and a last one if it has missing
// cells. A category's commonest levels get a cell each, and the rest share the last.
typedef struct {
    int of_number, of_category;
} Resolution;

// Returns the number of cells.
int cut_axis(const BinnedColumn *column, Resolution resolution, uint8_t cell_of_bin[BYTE_BINS]);

static inline bool has_missing_cells(const BinnedColumn *column) {
    return column->shares[column->mapper.missing_bin] > 0;
}

Grid grid_on(BinnedColumns columns, int first, int second, Resolution resolution);

AddTerm grid_add; // of a GridTerm

bool grid_is_valid(const Grid *grid, int columns, int64_t cells);
