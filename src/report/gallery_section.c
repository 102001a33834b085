#include "report/model_sections.h"
#include "report/page.h"
#include "report/plots/plots.h"

// Light enough to stand out from a black background in grey print.
static const uint8_t missing_colour[3] = {0x56, 0xb4, 0xe9}, map_colour[3] = {0x00, 0x4a, 0x78};

static int stride_of(Shape image) {
    return (int)divide_up(max_i64(image.height, image.width), LONGEST_PICTURE_SIDE);
}

// Sizes the picture, and returns the number of its pixels.
static int size_picture(Shape image, Picture *picture) {
    picture->height = (int)divide_up(image.height, stride_of(image));
    picture->width = (int)divide_up(image.width, stride_of(image));
    return picture->height * picture->width;
}

static int source_pixel(Shape image, const Picture *picture, int pixel) {
    return stride_of(image) * (pixel / picture->width * image.width + pixel % picture->width);
}

static void paint_image(Shape image, const float *row, const Axis *range, Picture *picture) {
    for (int pixel = 0, pixels = size_picture(image, picture); pixel < pixels; pixel++) {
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
    for (int pixel = 0, pixels = size_picture(image, picture); pixel < pixels; pixel++) {
        const double share = darkest > 0 ? rates[source_pixel(image, picture, pixel)] / darkest : 0;
        for (int c = 0; c < 3; c++)
            picture->colours[pixel][c] = (uint8_t)lrint(PAPER + share * (map_colour[c] - PAPER));
    }
}

void section_gallery(FILE *out, const Gallery *gallery) {
    static const char *const titles[] = {"Train", "Masked", "Test"};
    const Shape image = gallery->image;
    const int64_t pixels = (int64_t)image.height * image.width, cells = pixels * image.channels;
    Axis range = {.kind = AXIS_NUMBER};
    double darkest = 0, missing[SERIES_COUNT] = {0};
    for (Series series = 0; series < SERIES_COUNT; series++) {
        for (int64_t at = 0; at < gallery->counts[series] * cells; at++)
            axis_include(&range, gallery->cells[series][at]);
        for (int64_t at = 0; at < pixels && gallery->rates[series]; at++) {
            darkest = fmax(darkest, gallery->rates[series][at]);
            missing[series] += gallery->rates[series][at] / (double)pixels;
        }
    }
    section_begin(out, "Images",
                  "Blue pixels are missing or hidden, and the network sees them as black; %s",
                  gallery->counts[SERIES_CORRECTED] > 0
                      ? "masked images should be covered as the test images are."
                      : "test images should look like training images.");
    for (Series series = 0; series < SERIES_COUNT; series++) {
        if (gallery->counts[series] == 0)
            continue;
        Picture picture;
        figure_begin(out, titles[series]);
        fputs("<div class=\"pictures\">", out);
        for (int i = 0; i < gallery->counts[series]; i++) {
            paint_image(image, gallery->cells[series] + i * cells, &range, &picture);
            plot_picture(out, &picture, titles[series]);
        }
        fputs("</div>", out);
        if (missing[series] > 0) {
            fputs("<div class=\"map\">", out);
            paint_map(image, gallery->rates[series], darkest, &picture);
            plot_picture(out, &picture, "Missing rate by pixel");
            fprintf(out,
                    "<p class=\"aside\"><b>%s of pixels are missing.</b> The map shows where; its "
                    "darkest blue is %s.</p></div>",
                    text_percent(missing[series]).text, text_percent(darkest).text);
        }
        figure_end(out);
    }
    section_end(out);
}
