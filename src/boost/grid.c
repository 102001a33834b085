#include "boost/grid.h"

#include <stdlib.h>
#include <string.h>

static int commonest_first(const void *left, const void *right, void *shares) {
    const int a = *(const uint8_t *)left, b = *(const uint8_t *)right;
    const float gap = ((const float *)shares)[b] - ((const float *)shares)[a];
    return gap != 0 ? (gap > 0 ? 1 : -1) : a - b;
}

int cut_axis(const BinnedColumn *column, Resolution resolution, uint8_t cell_of_bin[BYTE_BINS]) {
    const int bins = column_bins(column);
    memset(cell_of_bin, 0, BYTE_BINS);
    if (column->mapper.is_category) {
        uint8_t order[BYTE_BINS];
        for (int bin = 0; bin < bins; bin++)
            order[bin] = (uint8_t)bin;
        qsort_r(order, bins, 1, commonest_first, (void *)column->shares);
        const int size = (int)min_i64(bins, resolution.of_category);
        for (int place = 0; place < bins; place++)
            cell_of_bin[order[place]] = (uint8_t)min_i64(place, size - 1);
        return size;
    }
    const int ordered = (int)min_i64(bins - 1, resolution.of_number);
    for (int bin = 0; bin < bins - 1; bin++)
        cell_of_bin[bin] = (uint8_t)(bin * ordered / (bins - 1));
    // Where none was seen, a missing cell counts as a middling one.
    cell_of_bin[bins - 1] = (uint8_t)(has_missing_cells(column) ? ordered : ordered / 2);
    return ordered + has_missing_cells(column);
}

Grid grid_on(BinnedColumns columns, int first, int second, Resolution resolution) {
    Grid grid = {.columns = {first, second}, .sizes = {1, 1}};
    for (int axis = 0; axis < 1 + (second != first); axis++)
        grid.sizes[axis] =
            cut_axis(&columns.of[grid.columns[axis]], resolution, grid.cell_of_bin[axis]);
    return grid;
}

void grid_add(const void *term, TileRows rows, float factor, float *scores) {
    const Grid *grid = ((const GridTerm *)term)->grid;
    const float *cells = ((const GridTerm *)term)->cells;
    const uint8_t *first = column_ahead(rows, grid->columns[0]),
                  *second = column_ahead(rows, grid->columns[1]);
    for (int i = rows.begin; i < rows.end; i++)
        scores[i] += factor * cells[grid_cell_of(grid, first[i], second[i])];
}

bool grid_is_valid(const Grid *grid, int columns, int64_t cells) {
    for (int axis = 0; axis < 2; axis++) {
        if (grid->columns[axis] < 0 || grid->columns[axis] >= columns ||
            grid->sizes[axis] > BYTE_BINS)
            return false;
        for (int bin = 0; bin < BYTE_BINS; bin++)
            if (grid->cell_of_bin[axis][bin] >= grid->sizes[axis])
                return false;
    }
    return grid->first_cell >= 0 && grid->first_cell <= cells - grid_cells(grid);
}
