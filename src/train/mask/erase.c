// Random Erasing (Zhong et al., 2020): one rectangle of random area, proportions and place.
#include "train/mask/masker.h"

#include <math.h>
#include <string.h>

static const double max_elongation = 10.0 / 3;

// Only proportions that fit the image are drawn, so the area is kept.
static void erase_rectangle(Shape image, const double *area_range, Random *random, float *hidden) {
    const double share = area_range[0] + (area_range[1] - area_range[0]) * random_uniform(random);
    const double area = fmax(share * image.height * image.width, 1e-9);
    const double flattest = area / square(image.width), tallest = square(image.height) / area;
    const double low = clip(1 / max_elongation, flattest, tallest);
    const double high = clip(max_elongation, flattest, tallest);
    const double ratio = low * pow(high / low, random_uniform(random));
    const int64_t height = min_i64(llround(sqrt(area * ratio)), image.height);
    const int64_t width = min_i64(llround(sqrt(area / ratio)), image.width);
    const int64_t top = random_below(random, image.height - height + 1);
    const int64_t left = random_below(random, image.width - width + 1);
    for (int64_t y = top; y < top + height; y++)
        for (int64_t x = left; x < left + width; x++)
            hidden[y * image.width + x] = 1;
}

static Status draw(Masker *masker, RandomKey key, const Batch *batch) {
    const int pixels = masker->plan->column_count;
    memset(masker->hidden, 0, batch->rows.count * pixels * sizeof *masker->hidden);
    for (int64_t i = 0; i < batch->rows.count; i++) {
        Random random = random_stream(key, batch->rows.first + i);
        erase_rectangle(masker->data->layout.image, masker->plan->erased_area, &random,
                        masker->hidden + i * pixels);
    }
    return STATUS_OK;
}

const MaskerType erasing_masker = {.draw = draw};
