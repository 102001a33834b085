#include "model/bounds.h"

#include "comm/matrix.h"

#include <float.h>
#include <math.h>

static void bound_feature(InputLayout *layout, int feature, double min, double max) {
    const double room = layout_is_image(layout) ? INFINITY : BOUNDS_MARGIN * (max - min);
    layout->bounds[feature] = (float)fmax(min - room, -FLT_MAX);
    layout->bounds[layout->width + feature] = (float)fmin(max + room, FLT_MAX);
}

void bounds_set(InputLayout *layout, int column, double min, double max) {
    const InputColumn *place = &layout->columns[column];
    for (int k = 0; k < place->feature_count; k++)
        bound_feature(layout, place->first_feature + k, min, column_is_category(place) ? 1 : max);
    layout->ranges[column] = (float)min;
    layout->ranges[layout->row_cells + column] = (float)max;
}

void bounds_give_ranges(InputLayout *layout) {
    for (int c = 0; c < layout->column_count; c++) {
        if (column_is_category(&layout->columns[c]))
            continue;
        const float *least = layout->bounds + layout->columns[c].first_feature;
        const double room =
            ((double)least[layout->width] - least[0]) * BOUNDS_MARGIN / (1 + 2 * BOUNDS_MARGIN);
        layout->ranges[c] = (float)(least[0] + room);
        layout->ranges[layout->row_cells + c] = (float)(least[layout->width] - room);
    }
}

Status bounds_fit(Comm comm, const RowMatrix *train, const double *missing, InputLayout *layout) {
    SCOPED_ARENA(scratch);
    // A value's range holds 0, which stands for a missing cell.
    float *min = ARENA_ARRAY(&scratch, float, train->width);
    float *max = ARENA_ARRAY(&scratch, float, train->width);
    TRY(comm_agree(comm, arena_status(&scratch)));
    if (!layout_is_image(layout))
        widen_to_columns(comm, train, min, max);
    for (int c = 0; c < layout->column_count; c++) {
        const InputColumn *column = &layout->columns[c];
        bounds_set(layout, c, min[c], max[c]);
        // Any column may be missing, and one that training never filled stays so.
        if (column->indicator != NO_INDICATOR)
            bound_feature(layout, column->indicator, missing[c] == 1, 1);
    }
    return STATUS_OK;
}

enum { RANGE_PARTS = 64, MIN_GAP_PARTS = 4 };

// `filled` has a bit for each part of the column's range, before that is narrowed.
static void set_gap(InputLayout *layout, int column, uint64_t filled) {
    const double low = layout->ranges[column],
                 part = (layout->ranges[layout->row_cells + column] - low) / RANGE_PARTS;
    int widest = MIN_GAP_PARTS - 1;
    for (int at = 0, last = -1; at < RANGE_PARTS; at++) {
        if (!(filled >> at & 1))
            continue;
        if (last >= 0 && at - last - 1 > widest) {
            widest = at - last - 1;
            // Half a part to spare, for cells that differ by rounding.
            layout->gaps[column] = (float)(low + (last + 1.5) * part);
            layout->gaps[layout->row_cells + column] = (float)(low + (at - 0.5) * part);
        }
        last = at;
    }
}

Status ranges_narrow(Comm comm, const RowMatrix *train, const bool *is_taught, const bool *is_left,
                     InputLayout *layout) {
    const int64_t width = layout->row_cells;
    const float *low = layout->ranges;
    SCOPED_ARENA(scratch);
    float *ends = ARENA_ARRAY(&scratch, float, 2 * width), // −min, and then max
        *parts = ARENA_ARRAY(&scratch, float, width);      // in a unit
    uint64_t *filled = ARENA_ARRAY(&scratch, uint64_t, width);
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (int c = 0; c < width; c++) {
        ends[c] = ends[width + c] = -INFINITY;
        parts[c] = (float)fmin(RANGE_PARTS / ((double)low[width + c] - low[c]), FLT_MAX);
    }
    for (int64_t i = 0; i < train->rows.count; i++) {
        const float *row = matrix_rows(train, i, 1);
        for (int c = 0; c < width && is_taught[i]; c++) {
            if (isnan(row[c]))
                continue;
            ends[c] = -row[c] > ends[c] ? -row[c] : ends[c];
            ends[width + c] = row[c] > ends[width + c] ? row[c] : ends[width + c];
            const float place = (row[c] - low[c]) * parts[c];
            filled[c] |= 1ULL << (place >= RANGE_PARTS ? RANGE_PARTS - 1
                                  : place > 0          ? (int)place
                                                       : 0);
        }
    }
    comm_reduce_all(comm, ends, 2 * width, MPI_FLOAT, MPI_MAX);
    comm_reduce_all(comm, filled, width, MPI_UINT64_T, MPI_BOR);
    for (int c = 0; c < width; c++) {
        if (!filled[c] || column_is_category(&layout->columns[c]) || (is_left && is_left[c]))
            continue;
        set_gap(layout, c, filled[c]);
        layout->ranges[c] = -ends[c];
        layout->ranges[width + c] = ends[width + c];
    }
    return STATUS_OK;
}
