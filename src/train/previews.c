#include "train/previews.h"

#include "train/detect/align.h"
#include "train/holdout.h"

enum { MAX_FLOATS = 1 << 22, MIN_ROWS = 16, MAX_ROWS = 10000, MAX_IMAGES = 1000 };

int64_t previews_max_rows(const InputLayout *layout) {
    return min_i64(max_i64(MAX_FLOATS / layout->width, MIN_ROWS),
                   layout_is_image(layout) ? MAX_IMAGES : MAX_ROWS);
}

static Status take(Loop *loop, Previews *previews) {
    const Comm comm = loop->job->comm;
    const TrainingData *data = loop->data;
    const RandomKey key = random_key(loop->plan->seed, "specimens");
    const Examples recorded = {data->recorded, data->train.targets, data->train.weights};
    const Subset train = subset_of_all(&recorded, key);
    TRY(subset_copy(comm, &previews->arena, train, previews->max_rows, &previews->plain));
    TRY(subset_copy(comm, &previews->arena, train, previews->max_rows, &previews->masked));
    SCOPED_ARENA(scratch);
    const Examples seen = {.matrix =
                               realigned(data->realignment, &previews->plain.matrix, &scratch)};
    TRY(comm_agree(comm, arena_status(&scratch)));
    TRY(masker_blank(&loop->masker, random_subkey(key, 0), &seen, previews->masked.matrix.values));
    const Examples held = {data->held_out.recorded, .targets = data->held_out.rows.targets};
    return loop->validation.is_held_out ? holdout_copy(comm, &previews->arena, &held,
                                                       previews->max_rows, &previews->held_out)
                                        : STATUS_OK;
}

void previews_take(Loop *loop, Previews *previews) {
    if (previews)
        previews->is_whole = take(loop, previews) == STATUS_OK;
}

void previews_release(Previews *previews) {
    arena_release(&previews->arena);
}
