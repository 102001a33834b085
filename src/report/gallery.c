#include "report/gallery.h"

#include "comm/rows.h"

#include <math.h>

// Light enough to stand out from a black background in grey print.
static const uint8_t missing_colour[3] = {0x56, 0xb4, 0xe9}, map_colour[3] = {0x00, 0x4a, 0x78};

static int stride_of(Shape image) {
    return (int)divide_up(max_i64(image.height, image.width), LONGEST_PICTURE_SIDE);
}

// Sizes the picture, and returns the number of its pixels.
static int frame(Shape image, Picture *picture) {
    picture->height = (int)divide_up(image.height, stride_of(image));
    picture->width = (int)divide_up(image.width, stride_of(image));
    return picture->height * picture->width;
}

static int source_pixel(Shape image, const Picture *picture, int pixel) {
    return stride_of(image) * (pixel / picture->width * image.width + pixel % picture->width);
}

static void paint_image(Shape image, const float *row, const Axis *range, Picture *picture) {
    for (int pixel = 0, pixels = frame(image, picture); pixel < pixels; pixel++) {
        const float *values = row + source_pixel(image, picture, pixel) * image.channels;
        for (int c = 0; c < 3; c++) {
            const double value = values[image.channels >= 3 ? c : 0];
            picture->colours[pixel][c] = isnan(values[0])
                                             ? missing_colour[c]
                                             : (uint8_t)lrint(2.55 * axis_place(range, value));
        }
    }
}

static void paint_map(Shape image, const double *rates, double darkest, Picture *picture) {
    enum { PAPER = 0xf2 };
    for (int pixel = 0, pixels = frame(image, picture); pixel < pixels; pixel++) {
        const double share = darkest > 0 ? rates[source_pixel(image, picture, pixel)] / darkest : 0;
        for (int c = 0; c < 3; c++)
            picture->colours[pixel][c] = (uint8_t)lrint(PAPER + share * (map_colour[c] - PAPER));
    }
}

Status gallery_make(Comm comm, const InputLayout *layout,
                    const RowMatrix *const samples[SERIES_COUNT], Gallery *gallery) {
    const int64_t pixels = layout->column_count, width = layout->width;
    SCOPED_ARENA(scratch);
    float *rows = ARENA_ARRAY(&scratch, float, (width * SERIES_COUNT * GALLERY_IMAGES));
    double *rates = ARENA_ARRAY(&scratch, double, (pixels * SERIES_COUNT));
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (Series series = 0; series < SERIES_COUNT; series++) {
        if (!samples[series])
            continue;
        gallery->counts[series] = (int)min_i64(samples[series]->rows.total, GALLERY_IMAGES);
        TRY(rows_gather_range(comm, row_source_of(samples[series]), 0, gallery->counts[series],
                              rows + width * GALLERY_IMAGES * series));
        layout_missing_rates(comm, layout, samples[series], rates + pixels * series);
    }
    Axis range = {.kind = AXIS_NUMBER};
    for (int64_t at = 0; at < width * SERIES_COUNT * GALLERY_IMAGES; at++)
        axis_include(&range, rows[at]);
    for (int64_t at = 0; at < pixels * SERIES_COUNT; at++) {
        gallery->darkest_rate = fmax(gallery->darkest_rate, rates[at]);
        gallery->missing_rates[at / pixels] += rates[at] / (double)pixels;
    }
    for (Series series = 0; series < SERIES_COUNT; series++) {
        for (int i = 0; i < gallery->counts[series]; i++)
            paint_image(layout->image, rows + width * (GALLERY_IMAGES * series + i), &range,
                        &gallery->images[series][i]);
        paint_map(layout->image, rates + pixels * series, gallery->darkest_rate,
                  &gallery->missing_maps[series]);
    }
    return STATUS_OK;
}
