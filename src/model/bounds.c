#include "model/bounds.h"

#include "comm/matrix.h"

#include <float.h>
#include <math.h>

static const double margin = 0.5, notable_share = 0.01;

Status bounds_fit(Comm comm, Arena *arena, const InputLayout *layout, const RowMatrix *train,
                  float **bounds) {
    const int width = layout->width;
    // A value's range holds 0, which stands for a missing cell.
    float *min = *bounds = ARENA_ARRAY(arena, float, 2 * (int64_t)width);
    TRY(comm_agree(comm, arena_status(arena)));
    float *max = min + width;
    // Any column may be missing, and one that training never filled stays so.
    for (int c = 0; c < layout->column_count; c++)
        if (layout->columns[c].indicator != NO_INDICATOR)
            min[layout->columns[c].indicator] = max[layout->columns[c].indicator] = 1;
    if (!layout_is_image(layout))
        widen_to_columns(comm, train, min, max);
    for (int k = 0; k < width; k++) {
        const double room = layout_is_image(layout) ? INFINITY : margin * ((double)max[k] - min[k]);
        min[k] = (float)fmax(min[k] - room, -FLT_MAX);
        max[k] = (float)fmin(max[k] + room, FLT_MAX);
    }
    return STATUS_OK;
}

static void warn_about_clipping(const Job *job, const InputLayout *layout, const char *table,
                                const int64_t *clipped, double rows) {
    int notable = 0;
    const InputColumn *worst = layout->columns;
    for (const InputColumn *column = worst; column < layout->columns + layout->column_count;
         column++) {
        notable += (double)clipped[column->first_feature] > notable_share * rows;
        if (clipped[column->first_feature] > clipped[worst->first_feature])
            worst = column;
    }
    if (notable > 0)
        job_warn(
            job,
            "%s: column '%s'%s lies far outside its training range in %.0f%% of the rows, where "
            "it is clipped; if it means something else there, train with --drop",
            table, worst->name, notable > 1 ? ", among others," : "",
            100 * (double)clipped[worst->first_feature] / rows);
}

Status bounds_apply(const Job *job, const InputLayout *layout, const float *bounds,
                    const char *table, RowMatrix *rows) {
    const int width = layout->width;
    const float *min = bounds, *max = bounds + width;
    SCOPED_ARENA(scratch);
    int64_t *clipped = ARENA_ARRAY(&scratch, int64_t, width);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    for (int64_t i = 0; i < rows->rows.count; i++) {
        const float *row = matrix_rows(rows, i, 1);
        for (int k = 0; k < width; k++) {
            if (row[k] < min[k] || row[k] > max[k]) {
                matrix_edit_rows(rows, i, 1)[k] = row[k] < min[k] ? min[k] : max[k];
                clipped[k]++;
            }
        }
    }
    comm_reduce_all(job->comm, clipped, width, MPI_INT64_T, MPI_SUM);
    warn_about_clipping(job, layout, table, clipped, (double)rows->rows.total);
    return STATUS_OK;
}
