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

// From the parts that are filled. A stretch keeps a part at each end, for cells that were rounded.
static void mark_gaps(bool is_category, uint8_t *parts) {
    enum { MIN_GAP_PARTS = 14 };
    for (int first = 0, end; first < GAP_PARTS; first = end) {
        for (end = first; end < GAP_PARTS && parts[end] == parts[first];)
            end++;
        const bool is_gap = !parts[first] && (is_category || end - first >= MIN_GAP_PARTS);
        memset(parts + first, is_gap, end - first);
        if (!is_category)
            parts[first] = parts[end - 1] = false;
    }
}

Status ranges_narrow(Comm comm, const RowMatrix *train, const bool *is_taught, const bool *is_left,
                     InputLayout *layout) {
    const int64_t width = layout->row_cells;
    SCOPED_ARENA(scratch);
    float *ends = ARENA_ARRAY(&scratch, float, 2 * width); // −min, and then max
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (int k = 0; k < 2 * width; k++)
        ends[k] = -INFINITY;
    for (int64_t i = 0; i < train->rows.count; i++) {
        const float *row = matrix_rows(train, i, 1);
        for (int c = 0, end = is_taught[i] ? (int)width : 0; c < end; c++) {
            ends[c] = -row[c] > ends[c] ? -row[c] : ends[c];
            ends[width + c] = row[c] > ends[width + c] ? row[c] : ends[width + c];
        }
    }
    comm_reduce_all(comm, ends, 2 * width, MPI_FLOAT, MPI_MAX);
    for (int c = 0; c < width; c++)
        if (isfinite(ends[c]) && !column_is_category(&layout->columns[c]) &&
            !(is_left && is_left[c]))
            layout->ranges[c] = -ends[c], layout->ranges[width + c] = ends[width + c];
    for (int64_t i = 0; i < train->rows.count; i++) {
        const float *row = matrix_rows(train, i, 1);
        for (int c = 0, part; c < width && is_taught[i]; c++)
            if ((part = range_part(layout, row, c)) >= 0)
                layout->gaps[(int64_t)c * GAP_PARTS + part] = true;
    }
    comm_reduce_all(comm, layout->gaps, width * GAP_PARTS, MPI_UINT8_T, MPI_BOR);
    for (int64_t c = 0; c < width; c++) {
        if (is_left && is_left[c])
            memset(layout->gaps + c * GAP_PARTS, true, GAP_PARTS);
        mark_gaps(column_is_category(&layout->columns[c]), layout->gaps + c * GAP_PARTS);
    }
    return STATUS_OK;
}
