#include "model/bounds.h"

#include "comm/matrix.h"

#include <float.h>
#include <math.h>

static const double margin = 0.5, notable_share = 0.01;

void bounds_set(InputLayout *layout, int feature, double min, double max) {
    const double room = layout_is_image(layout) ? INFINITY : margin * (max - min);
    layout->bounds[feature] = (float)fmax(min - room, -FLT_MAX);
    layout->bounds[layout->width + feature] = (float)fmin(max + room, FLT_MAX);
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
        for (int k = 0; k < column->feature_count; k++)
            bounds_set(layout, column->first_feature + k, min[c],
                       column_is_category(column) ? 1 : max[c]);
        // Any column may be missing, and one that training never filled stays so.
        if (column->indicator != NO_INDICATOR)
            bounds_set(layout, column->indicator, missing[c] == 1, 1);
    }
    return STATUS_OK;
}

Status bounds_check(const Job *job, Teller *tell, const InputLayout *layout, const char *table,
                    const RowMatrix *cells) {
    const float *min = layout->bounds, *max = min + layout->width;
    SCOPED_ARENA(scratch);
    int64_t *clipped = ARENA_ARRAY(&scratch, int64_t, layout->column_count);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    for (int64_t i = 0; i < cells->rows.count && layout->encoder->purpose != ENCODE_PIXELS; i++) {
        const float *row = matrix_rows(cells, i, 1);
        for (int c = 0; c < layout->column_count; c++) {
            const int k = layout->columns[c].first_feature;
            clipped[c] +=
                !column_is_category(&layout->columns[c]) && (row[c] < min[k] || row[c] > max[k]);
        }
    }
    comm_reduce_all(job->comm, clipped, layout->column_count, MPI_INT64_T, MPI_SUM);
    const double rows = (double)cells->rows.total;
    int notable = 0, worst = 0;
    for (int c = 0; c < layout->column_count; c++) {
        notable += (double)clipped[c] > notable_share * rows;
        worst = clipped[c] > clipped[worst] ? c : worst;
    }
    if (notable > 0)
        tell(job,
             "%s: column '%s'%s lies far outside its training range in %.0f%% of the rows, where "
             "it is clipped; if its readings have drifted, train with --drifted, and if it means "
             "something else there, with --drop",
             table, layout->columns[worst].name, notable > 1 ? ", among others," : "",
             100 * (double)clipped[worst] / rows);
    return STATUS_OK;
}
