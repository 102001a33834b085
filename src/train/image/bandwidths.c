// In hundreds of dimensions nearly all pairs lie at about the median distance, so a kernel that
// wide compares little more than mean images. To learn which occlusion suits which image, the
// masker needs one that sees only an image's nearest neighbours.
#include "train/image/image.h"

#include "base/order.h"
#include "stats/sample.h"

#include <math.h>

enum { MAX_SAMPLE_ROWS = 512, MIN_SAMPLE_ROWS = 32, SAMPLE_FLOATS = 1 << 23, QUERIES = 64 };
enum { MAX_OCTAVES = 6 };

// In bandwidths: how far a test image is from its nearest neighbour, and how far an image may be
// from it and still feel its pull.
static const double neighbour_distance = 2.2, farthest_felt = 4;

typedef struct {
    int count;
    float *values;
} ImageSet;

// Every rank gets the same rows, with missing pixels black.
static Status take_sample(Comm comm, Arena *arena, const RowMatrix *matrix, RandomKey key,
                          int max_rows, ImageSet *sample) {
    const int count = (int)min_i64(max_rows, matrix->rows.total);
    const int64_t cells = (int64_t)count * matrix->width;
    *sample = (ImageSet){count, ARENA_ARRAY(arena, float, cells)};
    TRY(comm_agree(comm, arena_status(arena)));
    TRY(uniform_sample(comm, row_source_of(matrix), key, count, sample->values));
    for (int64_t at = 0; at < cells; at++)
        sample->values[at] = isnan(sample->values[at]) ? 0 : sample->values[at];
    return STATUS_OK;
}

// The median distance from a query to the nearest image that differs from it; 0 if none does. Not
// by the kernel engine: a checkpoint holds the result, which must be the same on every CPU.
static double typical_gap(ImageSet queries, ImageSet images, int64_t width) {
    double gaps[QUERIES];
    int count = 0;
    for (int i = 0; i < queries.count && i < QUERIES; i++) {
        double nearest = INFINITY;
        for (int j = 0; j < images.count; j++) {
            double sum = 0;
            for (int64_t k = 0; k < width; k++)
                sum += square((double)queries.values[i * width + k] - images.values[j * width + k]);
            nearest = sum > 0 ? fmin(nearest, sum) : nearest;
        }
        if (isfinite(nearest))
            gaps[count++] = sqrt(nearest);
    }
    return count > 0 ? select_value(gaps, count, count / 2) : 0;
}

// As an untrained masker would, at worst.
static void hide_half(ImageSet sample, Shape image, RandomKey key) {
    Random random = random_stream(key, 0);
    for (int64_t p = 0; p < (int64_t)sample.count * image.height * image.width; p++) {
        const float kept = (float)(random_word(&random) & 1);
        for (int c = 0; c < image.channels; c++)
            sample.values[p * image.channels + c] *= kept;
    }
}

Status image_bandwidths(Comm comm, const TrainingData *data, uint64_t seed,
                        Bandwidths *bandwidths) {
    const int width = data->layout.width;
    const int max_rows = (int)clip((double)SAMPLE_FLOATS / width, MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS);
    const RandomKey key = random_key(seed, "image bandwidths");
    SCOPED_ARENA(scratch);
    ImageSet train, test;
    TRY(take_sample(comm, &scratch, &data->train.matrix, random_subkey(key, 0), QUERIES, &train));
    TRY(take_sample(comm, &scratch, &data->test.matrix, random_subkey(key, 1), max_rows, &test));
    hide_half(train, data->layout.image, random_subkey(key, 2));

    // Wider kernels blur what the narrowest one sees, so there are only as many as it takes to
    // feel the images that the masker starts from.
    const double widest = typical_gap(train, test, width) / farthest_felt;
    const double narrowest =
        fmax(typical_gap(test, test, width) / neighbour_distance, ldexp(widest, 1 - MAX_OCTAVES));
    *bandwidths = (Bandwidths){.count = 1, .sigma = {narrowest > 0 ? narrowest : 1}};
    for (; bandwidths->sigma[bandwidths->count - 1] < widest; bandwidths->count++)
        bandwidths->sigma[bandwidths->count] = ldexp(narrowest, bandwidths->count);
    return STATUS_OK;
}
