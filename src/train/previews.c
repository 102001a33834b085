#include "train/previews.h"

#include <math.h>

enum { MAX_FLOATS = 1 << 22, MIN_ROWS = 16, MAX_ROWS = 10000, MAX_IMAGES = 1000 };

int64_t previews_max_rows(const InputLayout *layout) {
    return min_i64(max_i64(MAX_FLOATS / layout->width, MIN_ROWS),
                   layout_is_image(layout) ? MAX_IMAGES : MAX_ROWS);
}

static Status hide_cells(Masker *masker, RandomKey key, const Examples *rows) {
    const InputLayout *layout = &masker->data->layout;
    const MaskerPlan *plan = masker->plan;
    const int64_t count = rows->matrix.rows.count;
    SCOPED_ARENA(scratch);
    bool *hidden = ARENA_ARRAY(&scratch, bool, count * plan->column_count);
    double *counts = ARENA_ARRAY(&scratch, double, layout->column_count);
    TRY(comm_agree(masker->comm, arena_status(&scratch)));
    TRY(masker_cover(masker, key, rows, hidden, counts));
    for (int64_t i = 0; i < count; i++) {
        float *row = rows->matrix.values + i * layout->width;
        for (int h = 0; h < plan->column_count; h++) {
            const InputColumn *column = &layout->columns[plan->columns[h]];
            if (!*hidden++)
                continue;
            layout_hide(column, 1, row);
            for (int k = 0; k < column->feature_count && layout->missing_is_nan; k++)
                row[column->first_feature + k] = NAN;
        }
    }
    return STATUS_OK;
}

static Status take(Loop *loop, Previews *previews) {
    const Comm comm = loop->job->comm;
    const RandomKey key = random_key(loop->plan->seed, "specimens");
    const int64_t max_rows = previews->max_rows;
    const Subset train = subset_of_all(&loop->data->train, key);
    TRY(subset_copy(comm, &previews->arena, train, max_rows, &previews->plain));
    TRY(subset_copy(comm, &previews->arena, train, max_rows, &previews->masked));
    TRY(hide_cells(&loop->masker, random_subkey(key, 0), &previews->masked));
    if (!loop->validation.is_held_out)
        return STATUS_OK;
    return subset_copy(comm, &previews->arena, subset_of_all(&loop->validation.all.examples, key),
                       max_rows, &previews->held_out);
}

void previews_take(Loop *loop, Previews *previews) {
    if (previews)
        previews->is_whole = take(loop, previews) == STATUS_OK;
}

void previews_release(Previews *previews) {
    arena_release(&previews->arena);
}
