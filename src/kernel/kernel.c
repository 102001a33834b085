// Cuts sets of points into the panels and strips that the tiles take.
#include "kernel/kernel.h"

#include "base/denormals.h"
#include "base/numbers.h"
#include "kernel/tiles.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    LONGEST_STRIP = 4096,    // long enough to repay packing a panel
    MATRIX_STRIP = 96,       // few enough rows of output to stay in cache
    GRAM_STRIP = 192,        // whole tiles and whole panels
    PACKED_FLOATS = 1 << 17, // panels that stay in the level-2 cache together
};

// A row is far when ‖x‖² / (2σ²) exceeds this. Up to it, the expansion costs about 1e-6 of k.
static const double FAR_EXPONENT = 3;

struct Kernel {
    const Tiles *tiles;
    Mixture mixture;
    int width, numbers;
    float min_near_offset;
    StripRow *strip_rows, *far_rows;
    PackedPoints packed;
    int64_t packed_capacity;
    float *panel_gradient;
};

static _Thread_local double pairs_counted;

double kernel_pairs_counted(void) {
    return pairs_counted;
}

// The widest bandwidth that is left, or 0. With `wanted` above 0, only that one counts.
static double take_bandwidth(Bandwidths *left, double wanted) {
    int best = -1;
    for (int i = 0; i < left->count; i++)
        if (wanted > 0 ? left->sigma[i] == wanted : best < 0 || left->sigma[i] > left->sigma[best])
            best = i;
    if (best < 0)
        return 0;
    const double sigma = left->sigma[best];
    left->sigma[best] = left->sigma[--left->count];
    return sigma;
}

static Mixture mixture_of(Bandwidths left) {
    Mixture mixture = {0};
    while (left.count > 0) {
        const double sigma = take_bandwidth(&left, 0), slope = fmin(1 / square(sigma), FLT_MAX / 8);
        mixture.terms[mixture.count++] = (Exponential){(float)(M_LOG2E * slope), (float)slope,
                                                       take_bandwidth(&left, sigma / 2) > 0};
    }
    return mixture;
}

static int64_t packed_capacity_for(int width) {
    return round_up(PACKED_FLOATS / (width + 1) + 1, WIDEST_PANEL);
}

double kernel_bytes(int width) {
    return 4.0 * (double)packed_capacity_for(width) * (width + 1);
}

PackedPoints kernel_packed_alloc(Arena *arena, int64_t capacity, int width) {
    return (PackedPoints){
        .panels = ARENA_ARRAY(arena, float, round_up(capacity, WIDEST_PANEL) * (width + 1))};
}

Kernel *kernel_create_for_isa(Arena *arena, const Bandwidths *bandwidths, int width, Isa isa) {
    double narrowest = INFINITY;
    for (int i = 0; i < bandwidths->count; i++)
        narrowest = fmin(narrowest, bandwidths->sigma[i]);
    const int64_t capacity = packed_capacity_for(width);
    const Kernel made = {
        .tiles = ISA_VARIANT(isa, tiles),
        .mixture = mixture_of(*bandwidths),
        .width = width,
        .numbers = width - bandwidths->coded_count,
        .min_near_offset = (float)-fmin(FAR_EXPONENT * square(narrowest), 1e30),
        .strip_rows = ARENA_ARRAY(arena, StripRow, LONGEST_STRIP + 2 * TILE_ROWS),
        .far_rows = ARENA_ARRAY(arena, StripRow, LONGEST_STRIP),
        .packed = kernel_packed_alloc(arena, capacity, width),
        .packed_capacity = capacity,
        .panel_gradient = ARENA_ARRAY(arena, float, ((int64_t)WIDEST_PANEL * width)),
    };
    Kernel *kernel = ARENA_ARRAY(arena, Kernel, 1);
    if (kernel)
        *kernel = made;
    return kernel;
}

Kernel *kernel_create(Arena *arena, const Bandwidths *bandwidths, int width) {
    return kernel_create_for_isa(arena, bandwidths, width, isa_chosen());
}

static Points slice(const Kernel *kernel, Points points, int64_t first, int64_t max_count) {
    return (Points){points.values + first * kernel->width,
                    min_i64(points.count - first, max_count)};
}

// −½‖x‖², in a fixed order of additions that any vector width can follow.
static float offset_of(const float *x, int width) {
    enum { STRANDS = 8 };
    float sums[STRANDS] = {0};
    int column = 0;
    for (; column + STRANDS <= width; column += STRANDS)
        for (int i = 0; i < STRANDS; i++)
            sums[i] += x[column + i] * x[column + i];
    double total = 0;
    for (; column < width; column++)
        total += square(x[column]);
    total +=
        ((sums[0] + sums[4]) + (sums[1] + sums[5])) + ((sums[2] + sums[6]) + (sums[3] + sums[7]));
    return (float)(-0.5 * total);
}

void kernel_pack(const Kernel *kernel, Points y, PackedPoints *packed) {
    const int lanes = kernel->tiles->lanes, width = kernel->width;
    packed->count = y.count;
    for (int64_t first = 0; first < y.count; first += lanes) {
        float *panel = packed->panels + first * (width + 1);
        const Points points = slice(kernel, y, first, lanes);
        if (points.count < lanes)
            memset(panel, 0, sizeof(float) * lanes * (width + 1));
        // Sixteen columns at a time, so that both sides of the transposition stay in cache.
        for (int start = 0; start < width; start += 16)
            for (int64_t lane = 0; lane < points.count; lane++)
                for (int64_t column = start; column < min_i64(start + 16, width); column++)
                    panel[column * lanes + lane] = points.values[lane * width + column];
        for (int64_t lane = 0; lane < points.count; lane++)
            panel[(int64_t)width * lanes + lane] =
                offset_of(points.values + lane * width, kernel->numbers);
    }
}

static void pad(Strip *strip) {
    for (; strip->count % TILE_ROWS != 0; strip->count++) {
        strip->rows[strip->count] = strip->rows[strip->count - 1];
        strip->rows[strip->count].weight = 0;
    }
}

static Strip make_strip(Kernel *kernel, Points points, const float *weights) {
    Strip strip = {.rows = kernel->strip_rows, .width = kernel->width, .numbers = kernel->numbers};
    int far_count = 0;
    for (int i = 0; i < points.count; i++) {
        const float *x = points.values + (int64_t)i * kernel->width;
        const StripRow row = {x, offset_of(x, kernel->numbers), weights ? weights[i] : 1, i};
        if (row.offset >= kernel->min_near_offset)
            strip.rows[strip.count++] = row;
        else
            kernel->far_rows[far_count++] = row;
    }
    pad(&strip);
    strip.near_count = strip.count;
    memcpy(strip.rows + strip.count, kernel->far_rows, far_count * sizeof(StripRow));
    strip.count += far_count;
    pad(&strip);
    return strip;
}

static void add_panel_gradient(const Kernel *kernel, int64_t count, float *gradient) {
    const int64_t lanes = kernel->tiles->lanes, width = kernel->width;
    for (int start = 0; start < width; start += 16)
        for (int64_t lane = 0; lane < count; lane++)
            for (int64_t column = start; column < min_i64(start + 16, width); column++)
                gradient[lane * width + column] += kernel->panel_gradient[column * lanes + lane];
}

// The points of x lie across the lanes, so each row's sum is formed apart from all others.
static void sweep(Kernel *kernel, int split, Points x, Points y, const float *weights, double *sums,
                  float *gradient) {
    SCOPED_FLUSH_DENORMALS;
    const Tiles *tiles = kernel->tiles;
    pairs_counted += (double)x.count * (double)y.count;
    for (int64_t j = 0; j < y.count && x.count > 0; j += LONGEST_STRIP) {
        const Strip strip =
            make_strip(kernel, slice(kernel, y, j, LONGEST_STRIP), weights ? weights + j : NULL);
        for (int64_t i = 0; i < x.count; i += tiles->lanes) {
            const Points points = slice(kernel, x, i, tiles->lanes);
            kernel_pack(kernel, points, &kernel->packed);
            double lane_sums[WIDEST_PANEL] = {0};
            if (gradient) {
                tiles->gradient(&kernel->mixture, split, kernel->packed.panels, &strip, lane_sums,
                                kernel->panel_gradient);
                add_panel_gradient(kernel, points.count, gradient + i * kernel->width);
            } else {
                tiles->sums(&kernel->mixture, kernel->packed.panels, &strip, lane_sums);
            }
            for (int64_t lane = 0; lane < points.count; lane++)
                sums[i + lane] += lane_sums[lane];
        }
    }
}

void kernel_sums(Kernel *kernel, Points x, Points y, const float *weights, double *sums) {
    sweep(kernel, 0, x, y, weights, sums, NULL);
}

void kernel_gradient(Kernel *kernel, int split, Points x, Points y, const float *weights,
                     double *sums, float *gradient) {
    if (x.count > 0)
        memset(gradient, 0, sizeof(float) * x.count * kernel->width);
    sweep(kernel, split, x, y, weights, sums, gradient);
}

void kernel_matrix_packed(Kernel *kernel, Points x, const PackedPoints *y, float *out,
                          int64_t stride) {
    SCOPED_FLUSH_DENORMALS;
    const int lanes = kernel->tiles->lanes;
    pairs_counted += (double)x.count * (double)y->count;
    for (int64_t i = 0; i < x.count; i += MATRIX_STRIP) {
        const Strip strip = make_strip(kernel, slice(kernel, x, i, MATRIX_STRIP), NULL);
        for (int64_t j = 0; j < y->count; j += lanes)
            kernel->tiles->matrix(&kernel->mixture, y->panels + j * (kernel->width + 1),
                                  (int)min_i64(y->count - j, lanes), &strip, out + i * stride + j,
                                  stride);
    }
}

void kernel_matrix(Kernel *kernel, Points x, Points y, float *out, int64_t stride) {
    for (int64_t j = 0; j < y.count; j += kernel->packed_capacity) {
        kernel_pack(kernel, slice(kernel, y, j, kernel->packed_capacity), &kernel->packed);
        kernel_matrix_packed(kernel, x, &kernel->packed, out + j, stride);
    }
}

typedef float Quad
    __attribute__((vector_size(4 * sizeof(float)), aligned(sizeof(float)), may_alias));

static void mirror_square(const float *from, float *to, int64_t stride) {
    const Quad a = *(const Quad *)from, b = *(const Quad *)(from + stride),
               c = *(const Quad *)(from + 2 * stride), d = *(const Quad *)(from + 3 * stride);
    const Quad ab_low = {a[0], b[0], a[1], b[1]}, ab_high = {a[2], b[2], a[3], b[3]},
               cd_low = {c[0], d[0], c[1], d[1]}, cd_high = {c[2], d[2], c[3], d[3]};
    *(Quad *)to = (Quad){ab_low[0], ab_low[1], cd_low[0], cd_low[1]};
    *(Quad *)(to + stride) = (Quad){ab_low[2], ab_low[3], cd_low[2], cd_low[3]};
    *(Quad *)(to + 2 * stride) = (Quad){ab_high[0], ab_high[1], cd_high[0], cd_high[1]};
    *(Quad *)(to + 3 * stride) = (Quad){ab_high[2], ab_high[3], cd_high[2], cd_high[3]};
}

// Copies some columns of GRAM_STRIP rows to their places across the diagonal.
static void mirror(const float *from, float *to, int64_t stride, int columns) {
    int j = 0;
    for (; j + 4 <= columns; j += 4)
        for (int i = 0; i < GRAM_STRIP; i += 4) {
            if (j + 8 <= columns)
                __builtin_prefetch(to + (j + 4 + i / 4 % 4) * stride + i, 1);
            mirror_square(from + i * stride + j, to + j * stride + i, stride);
        }
    for (; j < columns; j++)
        for (int i = 0; i < GRAM_STRIP; i++)
            to[j * stride + i] = from[i * stride + j];
}

// Sixteen rows at a time in float32, so every width of panel gives the same sums.
static void add_column_sums(const float *values, int64_t stride, int64_t rows, int64_t columns,
                            double *sums) {
    enum { GROUP = 16 };
    const int64_t whole = rows / GROUP * GROUP;
    for (int64_t i = 0; i < whole; i += GROUP) {
#pragma omp simd
        for (int64_t j = 0; j < columns; j++) {
            float sum = 0;
#pragma GCC unroll 16
            for (int k = 0; k < GROUP; k++)
                sum += values[(i + k) * stride + j];
            sums[j] += sum;
        }
    }
    for (int64_t i = whole; i < rows; i++)
        for (int64_t j = 0; j < columns; j++)
            sums[j] += values[i * stride + j];
}

typedef struct {
    float *values;
    int64_t stride;
    double *row_sums; // may be NULL
} Gram;

// A strip of rows meets the packed points from its own first on. Each panel's values are mirrored
// and summed while they are in cache.
static void add_gram_strip(Kernel *kernel, Points x, int64_t first, int64_t first_packed,
                           Gram gram) {
    const int lanes = kernel->tiles->lanes;
    const Points rows = slice(kernel, x, first, GRAM_STRIP);
    const Strip strip = make_strip(kernel, rows, NULL);
    const int64_t end = first_packed + kernel->packed.count, stride = gram.stride;
    for (int64_t j = max_i64(first, first_packed); j < end; j += lanes) {
        const int used = (int)min_i64(end - j, lanes);
        const float *panel = kernel->packed.panels + (j - first_packed) * (kernel->width + 1);
        float *above = gram.values + first * stride + j, *below = gram.values + j * stride + first;
        kernel->tiles->matrix(&kernel->mixture, panel, used, &strip, above, stride);
        pairs_counted += (double)(rows.count * used);
        if (gram.row_sums)
            add_column_sums(above, stride, rows.count, used, gram.row_sums + j);
        if (j < first + GRAM_STRIP)
            continue;
        mirror(above, below, stride, used);
        if (gram.row_sums)
            add_column_sums(below, stride, used, GRAM_STRIP, gram.row_sums + first);
    }
}

void kernel_gram_with_sums(Kernel *kernel, Points x, float *out, int64_t stride, double *row_sums) {
    SCOPED_FLUSH_DENORMALS;
    const Gram gram = {.values = out, .stride = stride, .row_sums = row_sums};
    for (int64_t j = 0; j < x.count; j += kernel->packed_capacity) {
        kernel_pack(kernel, slice(kernel, x, j, kernel->packed_capacity), &kernel->packed);
        for (int64_t i = 0; i < j + kernel->packed.count; i += GRAM_STRIP)
            add_gram_strip(kernel, x, i, j, gram);
    }
}

void kernel_gram(Kernel *kernel, Points x, float *out, int64_t stride) {
    kernel_gram_with_sums(kernel, x, out, stride, NULL);
}

double kernel_gram_pairs(double count) {
    const double last = fmod(count, GRAM_STRIP);
    return (square(count) + (count - last) * GRAM_STRIP + square(last)) / 2;
}

void kernel_distances(Kernel *kernel, Points x, Points y, float *out) {
    SCOPED_FLUSH_DENORMALS;
    const int lanes = kernel->tiles->lanes;
    for (int64_t i = 0; i < x.count; i += LONGEST_STRIP) {
        const Strip strip = make_strip(kernel, slice(kernel, x, i, LONGEST_STRIP), NULL);
        for (int64_t j = 0; j < y.count; j += lanes) {
            kernel_pack(kernel, slice(kernel, y, j, lanes), &kernel->packed);
            kernel->tiles->distances(kernel->packed.panels, (int)kernel->packed.count, &strip,
                                     out + i * y.count + j, y.count);
        }
    }
}
