// Limits on a network's inputs. A ReLU network extrapolates without end, so one column that lies
// far outside its training range would otherwise decide the prediction.
#pragma once

#include "job/job.h"
#include "model/layout.h"

// Collective. Sets the layout's ranges, and its bounds to each feature's range, widened by half its
// length at both ends. Pixels have no limits. `missing` has the columns' rates in `train`.
Status bounds_fit(Comm comm, const RowMatrix *train, const double *missing, InputLayout *layout);

// Local. The same for one column, whose range is given.
void bounds_set(InputLayout *layout, int column, double min, double max);

// Collective. Narrows the ranges to the rows that are taught, and finds their gaps. Columns for
// which `is_left` is set stay as they are; it may be NULL.
Status ranges_narrow(Comm comm, const RowMatrix *train, const bool *is_taught, const bool *is_left,
                     InputLayout *layout);

// Local. The way back, for a model file that has the bounds alone.
void bounds_give_ranges(InputLayout *layout);

// In lengths of the range: how far the bounds lie beyond it.
static const double BOUNDS_MARGIN = 0.5;

// Local. How far a number lies beyond its training range, in lengths of that; 0 for any other cell.
// The range of a constant has no length.
static inline double beyond_range(const InputLayout *layout, const float *cells, int column) {
    const double low = layout->ranges[column], high = layout->ranges[layout->row_cells + column],
                 cell = cells[column];
    if (column_is_category(&layout->columns[column]) || !(cell < low || cell > high))
        return 0;
    return high > low ? fmax(low - cell, cell - high) / (high - low) : INFINITY;
}

// Local. The part of its range in which a number lies, or a level's code; otherwise -1.
static inline int range_part(const InputLayout *layout, const float *cells, int column) {
    const float low = layout->ranges[column], high = layout->ranges[layout->row_cells + column],
                cell = cells[column];
    if (column_is_category(&layout->columns[column]))
        return !layout_is_missing(layout, cells, column) && cell < GAP_PARTS ? (int)cell : -1;
    return cell >= low && cell <= high && high > low
               ? (int)((cell - (double)low) / ((double)high - low) * (GAP_PARTS - 0.5))
               : -1;
}

// Local. In a long stretch of the range without a taught row, or of a level without one.
static inline bool lies_in_gap(const InputLayout *layout, const float *cells, int column) {
    const int part = range_part(layout, cells, column);
    return part >= 0 && layout->gaps[(int64_t)column * GAP_PARTS + part];
}
