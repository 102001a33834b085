#include "nn/loops.h"

#include "base/isa.h"
#include "base/numbers.h"

#include <math.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

// Denormal numbers are many times slower on some CPUs, so values that would lead to them are
// dropped. NaN is kept.
INLINE float drop_below(float value, float min) {
    return fabsf(value) < min ? 0 : value;
}

// Runs STEP(at, lanes, ...) over [0, width), with a constant `lanes` for all but the last few.
#define IN_BLOCKS(width, STEP, ...)                                                                \
    do {                                                                                           \
        int64_t at = 0;                                                                            \
        for (; at + LANES <= (width); at += LANES)                                                 \
            STEP(at, LANES, __VA_ARGS__);                                                          \
        if (at < (width))                                                                          \
            STEP(at, (int)((width)-at) % LANES, __VA_ARGS__);                                      \
    } while (0)

INLINE void activate_block(int64_t at, int lanes, float *values, const float *biases, float floor) {
#pragma omp simd
    for (int j = 0; j < lanes; j++) {
        const float value = values[at + j] + biases[at + j];
        values[at + j] = value < floor ? floor : value;
    }
}

INLINE void activate(float *values, int64_t count, int64_t width, const float *biases, bool relu) {
    const float floor = relu ? 0 : -INFINITY;
    for (int64_t i = 0; i < count; i++)
        IN_BLOCKS(width, activate_block, values + i * width, biases, floor);
}

INLINE void add_block(int64_t at, int lanes, const float *terms, float *sums) {
#pragma omp simd
    for (int j = 0; j < lanes; j++)
        sums[at + j] += terms[at + j];
}

INLINE void add(const float *terms, int64_t count, float *sums) {
    IN_BLOCKS(count, add_block, terms, sums);
}

INLINE void sum_columns_block(int64_t at, int lanes, const float *rows, int64_t count,
                              int64_t width, float *sums) {
    float part[LANES] = {0};
    for (int64_t i = 0; i < count; i++)
        add_block(0, lanes, rows + i * width + at, part);
    add_block(0, lanes, part, sums + at);
}

INLINE void deactivate(const float *gradient, const float *output, int64_t count, int64_t width,
                       float *delta, float *sums) {
    // Rows are summed while they are still in the first-level cache.
    const int64_t band = divide_up(2048, width);
    memset(sums, 0, width * sizeof *sums);
    for (int64_t first = 0; first < count; first += band) {
        const int64_t rows = min_i64(band, count - first), end = (first + rows) * width;
        if (output) {
#pragma omp simd
            for (int64_t i = first * width; i < end; i++) {
                const float kept = drop_below(gradient[i], 1e-20F);
                delta[i] = output[i] <= 0 ? 0 : kept;
            }
        } else {
#pragma omp simd
            for (int64_t i = first * width; i < end; i++)
                delta[i] = drop_below(gradient[i], 1e-20F);
        }
        IN_BLOCKS(width, sum_columns_block, delta + first * width, rows, width, sums);
    }
}

// Each copy may overrun into the next run, which is written after it.
INLINE void unfold_by(int lanes, Windows w, const float *image, float *patches) {
    for (int y = 0; y < w.lines; y++)
        for (int x = 0; x < w.columns; x++) {
            const float *from = image + y * w.line_step + x * w.column_step;
            for (int k = 0; k < w.window; k++, from += w.image_line, patches += w.run)
                for (int j = 0; j < w.run; j += lanes) {
                    memcpy(patches + j, from + j, lanes * sizeof *from);
                    // Stops the compiler from turning this short loop into a library call.
                    __asm__("");
                }
        }
}

INLINE void unfold(const Windows *windows, const float *image, float *patches) {
    if (windows->run <= 4)
        unfold_by(4, *windows, image, patches);
    else
        unfold_by(LANES, *windows, image, patches);
}

// Neighbouring windows overlap, so the innermost loop crosses them: no addition waits for the last.
INLINE void fold_block(int64_t at, int lanes, Windows w, const float *patches, float *line) {
    const int64_t patch = (int64_t)w.window * w.run;
    if (lanes == LANES)
        for (int x = 0; x < w.columns; x++)
            add_block(at, LANES, patches + x * patch, line + x * w.column_step);
    else
        for (int64_t j = at; j < at + lanes; j++)
            for (int x = 0; x < w.columns; x++)
                line[x * w.column_step + j] += patches[x * patch + j];
}

INLINE void fold(const Windows *windows, const float *patches, float *image) {
    const Windows w = *windows;
    for (int64_t y = 0; y < w.lines; y++)
        for (int k = 0; k < w.window; k++)
            IN_BLOCKS(w.run, fold_block, w, patches + (y * w.columns * w.window + k) * w.run,
                      image + y * w.line_step + k * w.image_line);
}

// The part of a pooling window that lies inside the image.
typedef struct {
    int lines, columns;
    int64_t first, line_step, column_step;
} Cell;

INLINE Cell cell_at(Shape shape, int window, int y, int x) {
    const int64_t line = (int64_t)shape.width * shape.channels;
    return (Cell){(int)min_i64(window, shape.height - y), (int)min_i64(window, shape.width - x),
                  y * line + (int64_t)x * shape.channels, line, shape.channels};
}

INLINE void pool_block(int64_t at, int lanes, Cell cell, const float *image, float *maxima) {
    float max[LANES];
    for (int j = 0; j < LANES; j++)
        max[j] = -INFINITY;
    for (int y = 0; y < cell.lines; y++)
        for (int x = 0; x < cell.columns; x++) {
            const float *pixel =
                image + cell.first + y * cell.line_step + x * cell.column_step + at;
#pragma omp simd
            for (int j = 0; j < lanes; j++)
                max[j] = (pixel[j] > max[j]) | isnan(pixel[j]) ? pixel[j] : max[j];
        }
    memcpy(maxima + at, max, lanes * sizeof *max);
}

INLINE void pool(Shape shape, int window, const float *image, float *maxima) {
    for (int y = 0; y < shape.height; y += window)
        for (int x = 0; x < shape.width; x += window, maxima += shape.channels)
            IN_BLOCKS(shape.channels, pool_block, cell_at(shape, window, y, x), image, maxima);
}

INLINE void unpool_block(int64_t at, int lanes, Cell cell, const float *image, const float *maxima,
                         const float *gradient, float *image_gradient) {
    float unclaimed[LANES];
    memcpy(unclaimed, gradient + at, lanes * sizeof *unclaimed);
    for (int y = 0; y < cell.lines; y++)
        for (int x = 0; x < cell.columns; x++) {
            const int64_t pixel = cell.first + y * cell.line_step + x * cell.column_step + at;
#pragma omp simd
            for (int j = 0; j < lanes; j++) {
                const float offered = unclaimed[j];
                const float claimed = image[pixel + j] == maxima[at + j] ? offered : 0;
                image_gradient[pixel + j] = claimed;
                unclaimed[j] = offered - claimed;
            }
        }
}

INLINE void unpool(Shape shape, int window, const float *image, const float *maxima,
                   const float *gradient, float *image_gradient) {
    int64_t done = 0;
    for (int y = 0; y < shape.height; y += window)
        for (int x = 0; x < shape.width; x += window, done += shape.channels)
            IN_BLOCKS(shape.channels, unpool_block, cell_at(shape, window, y, x), image,
                      maxima + done, gradient + done, image_gradient);
}

INLINE void update_by(bool has_mean, Update u, int64_t count, const float *gradient,
                      float *parameters) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        const float g = drop_below(gradient[i], 1e-15F);
        const float square = drop_below(u.decay * u.square[i] + (1 - u.decay) * g * g, 1e-34F);
        float direction = g;
        if (has_mean) {
            direction = drop_below(u.mean_decay * u.mean[i] + (1 - u.mean_decay) * g, 1e-20F);
            u.mean[i] = direction;
        }
        u.square[i] = square;
        parameters[i] = drop_below(u.kept * parameters[i], 1e-15F) -
                        u.rate * (direction / (u.scale * sqrtf(square) + 1e-8F));
    }
}

INLINE void update(Update u, int64_t count, const float *gradient, float *parameters) {
    if (u.mean)
        update_by(true, u, count, gradient, parameters);
    else
        update_by(false, u, count, gradient, parameters);
}

// NOLINTBEGIN(bugprone-macro-parentheses): TARGET is an attribute.
#define DEFINE_LOOPS(isa, TARGET)                                                                  \
    TARGET static void activate_##isa(float *v, int64_t n, int64_t w, const float *b, bool r) {    \
        activate(v, n, w, b, r);                                                                   \
    }                                                                                              \
    TARGET static void deactivate_##isa(const float *g, const float *o, int64_t n, int64_t w,      \
                                        float *d, float *s) {                                      \
        deactivate(g, o, n, w, d, s);                                                              \
    }                                                                                              \
    TARGET static void add_##isa(const float *t, int64_t n, float *s) {                            \
        add(t, n, s);                                                                              \
    }                                                                                              \
    TARGET static void unfold_##isa(const Windows *w, const float *i, float *p) {                  \
        unfold(w, i, p);                                                                           \
    }                                                                                              \
    TARGET static void fold_##isa(const Windows *w, const float *p, float *i) {                    \
        fold(w, p, i);                                                                             \
    }                                                                                              \
    TARGET static void pool_##isa(Shape s, int w, const float *i, float *m) {                      \
        pool(s, w, i, m);                                                                          \
    }                                                                                              \
    TARGET static void unpool_##isa(Shape s, int w, const float *i, const float *m,                \
                                    const float *g, float *d) {                                    \
        unpool(s, w, i, m, g, d);                                                                  \
    }                                                                                              \
    TARGET static void update_##isa(Update u, int64_t n, const float *g, float *p) {               \
        update(u, n, g, p);                                                                        \
    }                                                                                              \
    static const Loops loops_##isa = {                                                             \
        activate_##isa, deactivate_##isa, add_##isa,    unfold_##isa,                              \
        fold_##isa,     pool_##isa,       unpool_##isa, update_##isa};
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_LOOPS(portable, )
#ifdef TARGET_AVX512
DEFINE_LOOPS(avx2, TARGET_AVX2)
DEFINE_LOOPS(avx512, TARGET_AVX512)
#endif

const Loops *loops_chosen(void) {
    const Isa isa = isa_chosen();
    return ISA_VARIANT(isa, loops);
}
