// A picture is a PNG in a data address, a tenth the size of a rectangle for each pixel.
#include "report/plots/plots.h"

#include <string.h>
#include <zlib.h>

enum { MAX_RAW_BYTES = LONGEST_PICTURE_SIDE * (1 + 3 * LONGEST_PICTURE_SIDE), FRAME_BYTES = 256 };

static uint8_t *put_word(uint8_t *at, uint32_t word) {
    for (int shift = 24; shift >= 0; shift -= 8)
        *at++ = (uint8_t)(word >> shift);
    return at;
}

static uint8_t *put_chunk(uint8_t *at, const char *type, const uint8_t *data, size_t size) {
    uint8_t *checked = put_word(at, (uint32_t)size);
    at = mempcpy(mempcpy(checked, type, 4), data, size);
    return put_word(at, (uint32_t)crc32(0, checked, (uInt)(at - checked)));
}

// Returns the size, which is 0 when zlib has no memory.
static size_t encode_png(const Picture *picture, uint8_t *png) {
    static const uint8_t signature[] = {0x89, 'P', 'N', 'G', '\r', '\n', 0x1a, '\n'};
    uint8_t raw[MAX_RAW_BYTES], packed[MAX_RAW_BYTES + FRAME_BYTES / 2], *end = raw;
    for (int line = 0; line < picture->height; line++) {
        *end++ = 0; // no filter
        end = mempcpy(end, picture->colours + line * picture->width, 3 * picture->width);
    }
    uLongf packed_size = sizeof packed;
    if (compress(packed, &packed_size, raw, end - raw) != Z_OK)
        return 0;
    uint8_t header[13] = {[8] = 8, 2}; // 8 bits each of red, green and blue
    put_word(put_word(header, picture->width), picture->height);
    end = put_chunk(mempcpy(png, signature, sizeof signature), "IHDR", header, sizeof header);
    end = put_chunk(end, "IDAT", packed, packed_size);
    return put_chunk(end, "IEND", packed, 0) - png;
}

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

void plot_picture(FILE *out, const Picture *picture, const char *description) {
    uint8_t png[MAX_RAW_BYTES + FRAME_BYTES];
    fprintf(out, "<img alt=\"%s\" src=\"data:image/png;base64,", description);
    put_base64(out, png, encode_png(picture, png));
    fputs("\">", out);
}
