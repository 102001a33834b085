#include "nn/loops.h"

#include "base/isa.h"
#include "base/numbers.h"

#include <math.h>
#include <string.h>

// Denormal numbers are many times slower on some CPUs, so values that would lead to them are
// dropped. NaN is kept.
ISA_BODY float drop_below(float value, float min) {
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

ISA_BODY void activate_block(int64_t at, int lanes, float *values, const float *biases,
                             float floor) {
#pragma omp simd
    for (int j = 0; j < lanes; j++) {
        const float value = values[at + j] + biases[at + j];
        values[at + j] = value < floor ? floor : value;
    }
}

ISA_BODY void activate(float *values, int64_t count, int64_t width, const float *biases,
                       bool relu) {
    const float floor = relu ? 0 : -INFINITY;
    for (int64_t i = 0; i < count; i++)
        IN_BLOCKS(width, activate_block, values + i * width, biases, floor);
}

ISA_BODY void add_block(int64_t at, int lanes, const float *terms, float *sums) {
#pragma omp simd
    for (int j = 0; j < lanes; j++)
        sums[at + j] += terms[at + j];
}

ISA_BODY void add(const float *terms, int64_t count, float *sums) {
    IN_BLOCKS(count, add_block, terms, sums);
}

ISA_BODY void sum_columns_block(int64_t at, int lanes, const float *rows, int64_t count,
                                int64_t width, float *sums) {
    float part[LANES] = {0};
    for (int64_t i = 0; i < count; i++)
        add_block(0, lanes, rows + i * width + at, part);
    add_block(0, lanes, part, sums + at);
}

ISA_BODY void deactivate(const float *gradient, const float *output, int64_t count, int64_t width,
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
ISA_BODY void unfold_by(int lanes, Windows w, const float *image, float *patches) {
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

ISA_BODY void unfold(const Windows *windows, const float *image, float *patches) {
    if (windows->run <= 4)
        unfold_by(4, *windows, image, patches);
    else
        unfold_by(LANES, *windows, image, patches);
}

// Neighbouring windows overlap, so the innermost loop crosses them: no addition waits for the last.
ISA_BODY void fold_block(int64_t at, int lanes, Windows w, const float *patches, float *line) {
    const int64_t patch = (int64_t)w.window * w.run;
    if (lanes == LANES)
        for (int x = 0; x < w.columns; x++)
            add_block(at, LANES, patches + x * patch, line + x * w.column_step);
    else
        for (int64_t j = at; j < at + lanes; j++)
            for (int x = 0; x < w.columns; x++)
                line[x * w.column_step + j] += patches[x * patch + j];
}

ISA_BODY void fold(const Windows *windows, const float *patches, float *image) {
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
} PoolWindow;

ISA_BODY PoolWindow pool_window_at(Shape shape, int window, int y, int x) {
    const int64_t line = (int64_t)shape.width * shape.channels;
    return (PoolWindow){(int)min_i64(window, shape.height - y),
                        (int)min_i64(window, shape.width - x),
                        y * line + (int64_t)x * shape.channels, line, shape.channels};
}

ISA_BODY void pool_block(int64_t at, int lanes, PoolWindow part, const float *image,
                         float *maxima) {
    float max[LANES];
    for (int j = 0; j < LANES; j++)
        max[j] = -INFINITY;
    for (int y = 0; y < part.lines; y++)
        for (int x = 0; x < part.columns; x++) {
            const float *pixel =
                image + part.first + y * part.line_step + x * part.column_step + at;
#pragma omp simd
            for (int j = 0; j < lanes; j++)
                max[j] = (pixel[j] > max[j]) | isnan(pixel[j]) ? pixel[j] : max[j];
        }
    memcpy(maxima + at, max, lanes * sizeof *max);
}

ISA_BODY void pool(Shape shape, int window, const float *image, float *maxima) {
    for (int y = 0; y < shape.height; y += window)
        for (int x = 0; x < shape.width; x += window, maxima += shape.channels)
            IN_BLOCKS(shape.channels, pool_block, pool_window_at(shape, window, y, x), image,
                      maxima);
}

ISA_BODY void unpool_block(int64_t at, int lanes, PoolWindow part, const float *image,
                           const float *maxima, const float *gradient, float *image_gradient) {
    float unclaimed[LANES];
    memcpy(unclaimed, gradient + at, lanes * sizeof *unclaimed);
    for (int y = 0; y < part.lines; y++)
        for (int x = 0; x < part.columns; x++) {
            const int64_t pixel = part.first + y * part.line_step + x * part.column_step + at;
#pragma omp simd
            for (int j = 0; j < lanes; j++) {
                const float offered = unclaimed[j];
                const float claimed = image[pixel + j] == maxima[at + j] ? offered : 0;
                image_gradient[pixel + j] = claimed;
                unclaimed[j] = offered - claimed;
            }
        }
}

ISA_BODY void unpool(Shape shape, int window, const float *image, const float *maxima,
                     const float *gradient, float *image_gradient) {
    int64_t done = 0;
    for (int y = 0; y < shape.height; y += window)
        for (int x = 0; x < shape.width; x += window, done += shape.channels)
            IN_BLOCKS(shape.channels, unpool_block, pool_window_at(shape, window, y, x), image,
                      maxima + done, gradient + done, image_gradient);
}

ISA_BODY void update_by(bool has_mean, Update u, int64_t count, const float *gradient,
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

ISA_BODY void update(Update u, int64_t count, const float *gradient, float *parameters) {
    if (u.mean)
        update_by(true, u, count, gradient, parameters);
    else
        update_by(false, u, count, gradient, parameters);
}

ISA_VARIANTS(activate, (float *v, int64_t n, int64_t w, const float *b, bool r), (v, n, w, b, r))
ISA_VARIANTS(deactivate, (const float *g, const float *o, int64_t n, int64_t w, float *d, float *s),
             (g, o, n, w, d, s))
ISA_VARIANTS(add, (const float *t, int64_t n, float *s), (t, n, s))
ISA_VARIANTS(unfold, (const Windows *w, const float *i, float *p), (w, i, p))
ISA_VARIANTS(fold, (const Windows *w, const float *p, float *i), (w, p, i))
ISA_VARIANTS(pool, (Shape s, int w, const float *i, float *m), (s, w, i, m))
ISA_VARIANTS(unpool, (Shape s, int w, const float *i, const float *m, const float *g, float *d),
             (s, w, i, m, g, d))
ISA_VARIANTS(update, (Update u, int64_t n, const float *g, float *p), (u, n, g, p))

Loops loops_chosen(void) {
    const Isa isa = isa_chosen();
    return (Loops){ISA_VARIANT(isa, activate), ISA_VARIANT(isa, deactivate), ISA_VARIANT(isa, add),
                   ISA_VARIANT(isa, unfold),   ISA_VARIANT(isa, fold),       ISA_VARIANT(isa, pool),
                   ISA_VARIANT(isa, unpool),   ISA_VARIANT(isa, update)};
}
