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
