// A picture is a PNG in a data address, a tenth the size of a rectangle for each pixel.
#include "report/plots/plots.h"

#include <assert.h>
#include <png.h>

// Three bytes become four digits of six bits, and a short last group is padded with "=".
static void put_base64(FILE *out, const uint8_t *bytes, size_t size) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t first = 0; first < size; first += 3) {
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (first + i < size ? bytes[first + i] : 0);
        for (size_t i = 0; i < 4; i++)
            fputc(first + i <= size ? digits[group >> (18 - 6 * i) & 63] : '=', out);
    }
}

static void put_png(FILE *out, png_image image, const void *pixels, const void *palette,
                    const char *description) {
    image.version = PNG_IMAGE_VERSION;
    // The fast mode leaves lines unfiltered, which suits small pictures with flat areas.
    image.flags = PNG_IMAGE_FLAG_FAST;
    uint8_t png[2 * MAX_HEAT_PIXELS * MAX_HEAT_PIXELS]; // well above PNG_IMAGE_PNG_SIZE_MAX
    static_assert(sizeof png > 2 * sizeof(Picture), "room for either kind");
    png_alloc_size_t size = sizeof png;
    fprintf(out, "<img alt=\"%s\" src=\"data:image/png;base64,", description);
    if (png_image_write_to_memory(&image, png, &size, false, pixels, 0, palette))
        put_base64(out, png, size);
    fputs("\">", out);
}

void plot_picture(FILE *out, const Picture *picture, const char *description) {
    put_png(
        out,
        (png_image){.width = picture->width, .height = picture->height, .format = PNG_FORMAT_RGB},
        picture->colours, NULL, description);
}

void plot_shades(FILE *out, ShadedPicture picture, const char *description) {
    put_png(out,
            (png_image){.width = picture.width,
                        .height = picture.height,
                        .format = PNG_FORMAT_RGB_COLORMAP,
                        .colormap_entries = picture.shade_count},
            picture.shades, picture.palette, description);
}
