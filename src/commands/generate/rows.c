#include "commands/generate/rows.h"

#include "base/numbers.h"

#include <math.h>

enum { MAX_SHIFTED_COLUMNS = 4 };

Recipe recipe_make(uint64_t seed, int width, bool has_target, double shift, int64_t train_rows) {
    return (Recipe){
        .width = width,
        .has_target = has_target,
        .shift = shift,
        .train_rows = train_rows,
        .features = {random_key(seed, "generate train"), random_key(seed, "generate test")},
        .noise = {random_key(seed, "generate train noise"),
                  random_key(seed, "generate test noise")},
        .resampling = random_key(seed, "generate resampling")};
}

// Box–Muller in float32 on one hash a pair: several times quicker than random_normal, which would
// take longer than writing the file.
static void fill_normal(RandomKey key, int64_t row, int count, float *cells) {
    const uint64_t start = random_subkey(key, row).bits;
    for (int i = 0; i < count; i += 2) {
        const uint64_t bits = mix_bits(start + (i / 2 + 1) * 0x9e3779b97f4a7c15U);
        const float radius = sqrtf(-2 * logf(((float)(int64_t)(bits >> 32) + 0.5F) * 0x1p-32F));
        const float angle = (float)(int64_t)(bits & 0xffffffff) * (float)(2 * M_PI * 0x1p-32);
        const float sine = sinf(angle), cosine = cosf(angle);
        cells[i] = radius * cosine;
        if (i + 1 < count)
            cells[i + 1] = radius * sine;
    }
}

static int shifted_columns(const Recipe *recipe) {
    return (int)min_i64(recipe->width, MAX_SHIFTED_COLUMNS);
}

// A unit vector along (4, 3, 2, 1), cut to the width.
static double direction(const Recipe *recipe, int column) {
    static const double squared_lengths[MAX_SHIFTED_COLUMNS] = {16, 25, 29, 30};
    return (MAX_SHIFTED_COLUMNS - column) / sqrt(squared_lengths[shifted_columns(recipe) - 1]);
}

// Below 1, which bounds the weights.
static double test_deviation(const Recipe *recipe) {
    return 1 / (1 + recipe->shift / 4);
}

void gaussian_row(const Recipe *recipe, Domain domain, int64_t row, float *cells) {
    fill_normal(recipe->features[domain], row, recipe->width, cells);
    for (int k = 0; k < shifted_columns(recipe) && domain == DOMAIN_TEST; k++)
        cells[k] =
            (float)(recipe->shift * direction(recipe, k) + test_deviation(recipe) * cells[k]);
    if (!recipe->has_target)
        return;
    // A parabola along the shift: the best straight line is flat in training and steep in test.
    double along = 0;
    for (int k = 0; k < shifted_columns(recipe); k++)
        along += direction(recipe, k) * cells[k];
    float noise;
    fill_normal(recipe->noise[domain], row, 1, &noise);
    cells[recipe->width] = (float)(square(along) + 0.3 * noise);
}

double gaussian_weight(const Recipe *recipe, int64_t row) {
    float cells[MAX_SHIFTED_COLUMNS] = {0};
    fill_normal(recipe->features[DOMAIN_TRAIN], row, shifted_columns(recipe), cells);
    const double deviation = test_deviation(recipe);
    double exponent = 0, scale = 1;
    for (int k = 0; k < shifted_columns(recipe); k++) {
        const double in_test = (cells[k] - recipe->shift * direction(recipe, k)) / deviation;
        exponent += (square(cells[k]) - square(in_test)) / 2;
        scale /= deviation;
    }
    return scale * exp(exponent);
}

double gaussian_effective_fraction(const Recipe *recipe) {
    const double variance = square(test_deviation(recipe));
    return pow(variance * (2 - variance), shifted_columns(recipe) / 2.0) *
           exp(-square(recipe->shift) / (2 - variance));
}

static const double CURVATURE = 0.015, MIN_TARGET = -15, SHIFTED_HALF_WIDTH = 3.5;

typedef struct {
    int64_t source; // the training row that it repeats
    float x1, x2, y;
    bool is_shifted;
} MissingnessRow;

static MissingnessRow draw_row(const Recipe *recipe, Domain domain, int64_t row) {
    Random resampling = random_stream(recipe->resampling, row);
    MissingnessRow drawn = {
        .source = domain == DOMAIN_TEST ? random_below(&resampling, recipe->train_rows) : row};
    Random random = random_stream(recipe->noise[DOMAIN_TRAIN], drawn.source);
    const double z = 10 * random_uniform(&random) - 5, sign = random_word(&random) & 1 ? 1 : -1;
    drawn.y = (float)(3 * z);
    drawn.x1 = (float)(z + 0.1 * random_normal(&random));
    drawn.x2 =
        (float)(sign * sqrt((3 * z - MIN_TARGET) / CURVATURE) + 0.5 * random_normal(&random));
    drawn.is_shifted = domain == DOMAIN_TEST && fabsf(drawn.x1) <= SHIFTED_HALF_WIDTH;
    if (drawn.is_shifted)
        drawn.x1 = drawn.x1 <= 0 ? NAN : drawn.x1 - (float)(1 + 0.1 * random_normal(&resampling));
    return drawn;
}

void missingness_row(const Recipe *recipe, Domain domain, int64_t row, float *cells) {
    const MissingnessRow drawn = draw_row(recipe, domain, row);
    cells[0] = drawn.x1;
    cells[1] = drawn.x2;
    fill_normal(recipe->features[DOMAIN_TRAIN], drawn.source, recipe->width - 2, cells + 2);
    cells[recipe->width] = drawn.y;
}

double missingness_golden(const Recipe *recipe, int64_t row, double *target) {
    const MissingnessRow drawn = draw_row(recipe, DOMAIN_TEST, row);
    *target = drawn.y;
    return drawn.is_shifted ? CURVATURE * square(drawn.x2) + MIN_TARGET : 3.0 * drawn.x1;
}
