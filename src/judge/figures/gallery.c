#include "judge/figures/gallery.h"

#include "comm/rows.h"

Status gallery_gather(Comm comm, const InputLayout *layout,
                      const RowMatrix *const samples[SERIES_COUNT], Arena *arena,
                      Gallery *gallery) {
    *gallery = (Gallery){.image = layout->image};
    for (Series series = 0; series < SERIES_COUNT; series++) {
        const RowMatrix *sample = samples[series];
        if (!sample)
            continue;
        const int count = gallery->counts[series] =
            (int)min_i64(sample->rows.total, GALLERY_IMAGES);
        gallery->cells[series] = ARENA_ARRAY(arena, float, ((int64_t)count * sample->width));
        gallery->rates[series] = ARENA_ARRAY(arena, double, layout->column_count);
        TRY(comm_agree(comm, arena_status(arena)));
        TRY(rows_gather_range(comm, row_source_of(sample), 0, count, gallery->cells[series]));
        layout_missing_rates(comm, layout, sample, gallery->rates[series]);
    }
    return STATUS_OK;
}
