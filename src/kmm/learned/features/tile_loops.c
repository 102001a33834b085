// The loops over a tile's rows, compiled for each instruction set.
#include "kmm/learned/features/tile_state.h"

#include <string.h>
#ifdef TARGET_AVX512
#include <immintrin.h>
#endif

// Standardised values are clipped here, so that a far row cannot get a runaway weight.
static const float LINEAR_LIMIT = 4;

typedef float Floats __attribute__((vector_size(4 * FLOAT_LANES), may_alias, aligned(4)));

// Where the tile's rows belong in the memory, or NULL. It counts them as known from now on.
static inline float *recall(const Tile *tile, Memory *memory, int64_t width, bool *is_known) {
    const int64_t first = tile->first_remembered, end = first + tile->count;
    *is_known = first >= 0 && end <= memory->known;
    if (first < 0 || first > memory->known || end > memory->capacity)
        return NULL;
    memory->known = max_i64(memory->known, end);
    return memory->values + first * width;
}

// Rows are summed in eight lanes whatever the instruction set, which fixes the rounding.
static inline float sum_of_lanes(const Floats *lanes) {
    typedef float Half __attribute__((vector_size(2 * FLOAT_LANES)));
    Half halves[2];
    memcpy(halves, lanes, sizeof halves);
    const Half sums = halves[0] + halves[1];
    return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

static inline float dot(const float *a, const float *b, int padded_count) {
    Floats sums = {0};
    for (int k = 0; k < padded_count; k += FLOAT_LANES)
        sums += *(const Floats *)(a + k) * *(const Floats *)(b + k);
    return sum_of_lanes(&sums);
}

static inline const float *plain_block(Tile *tile) {
    const int width = tile->kernel->width, stride = padded(width);
    const float *mean = kernel_vector(tile->kernel, VECTOR_MEAN);
    const float *scale = kernel_vector(tile->kernel, VECTOR_SCALE);
    const float limit = tile->kernel->spec->plain_limit;
    const int64_t count = tile->has_block[TERM_PLAIN] ? 0 : tile->count;
    for (int64_t i = 0; i < count; i++) {
        const float *row = tile->features + i * width;
        float *out = tile->blocks[TERM_PLAIN] + i * stride;
        // Whole vectors run on into the next row, whose cells get a scale of 0.
        const int whole = i * width + stride <= count * width ? stride : 0;
        for (int first = 0; first < whole; first += FLOAT_LANES) {
#pragma omp simd
            for (int k = 0; k < FLOAT_LANES; k++)
                (out + first)[k] =
                    clip_float(((row + first)[k] - (mean + first)[k]) * (scale + first)[k], limit);
        }
        for (int k = whole; k < stride; k++)
            out[k] = k < width ? clip_float((row[k] - mean[k]) * scale[k], limit) : 0;
    }
    tile->has_block[TERM_PLAIN] = true;
    return tile->blocks[TERM_PLAIN];
}

static inline const float *gaussian_block(Tile *tile) {
    const LearnedKernel *kernel = tile->kernel;
    const int count = kernel->spec->landmark_count;
    bool is_known;
    float *kept = recall(tile, &tile->gaussian_memory, padded(count), &is_known);
    float *block = kept ? kept : tile->blocks[TERM_GAUSSIAN];
    if (tile->has_block[TERM_GAUSSIAN] || is_known)
        return block;
    if (tile->landmarks.count == 0)
        kernel_pack(tile->gaussian, (Points){kernel->landmarks, count}, &tile->landmarks);
    kernel_matrix_packed(tile->gaussian, (Points){tile->features, tile->count}, &tile->landmarks,
                         block, padded(count));
    tile->has_block[TERM_GAUSSIAN] = true;
    return block;
}

static inline const float *bumps_block(Tile *tile) {
    const float *plain = plain_block(tile);
    float *block = tile->blocks[TERM_BUMPS];
    const int64_t cells =
        tile->has_block[TERM_BUMPS] ? 0 : (int64_t)tile->count * padded(tile->kernel->width);
#pragma omp simd
    for (int64_t k = 0; k < cells; k++)
        block[k] = 2 / (2 + plain[k] * plain[k]);
    tile->has_block[TERM_BUMPS] = true;
    return block;
}

static inline const float *block_of(Tile *tile, TermKind kind) {
    return kind == TERM_PLAIN   ? plain_block(tile)
           : kind == TERM_BUMPS ? bumps_block(tile)
                                : gaussian_block(tile);
}

static inline float squared_distance(const float *row, const float *mean, const float *mix,
                                     int width) {
    Floats sums = {0};
    int k = 0;
    for (; k + FLOAT_LANES <= width; k += FLOAT_LANES) {
        const Floats gaps = *(const Floats *)(row + k) - *(const Floats *)(mean + k);
        sums += *(const Floats *)(mix + k) * gaps * gaps;
    }
    float sum = sum_of_lanes(&sums);
    for (; k < width; k++)
        sum += mix[k] * (row[k] - mean[k]) * (row[k] - mean[k]);
    return clip_float(sum, 1e30F);
}

static inline const float *values_of(Tile *tile, int j) {
    const LearnedKernel *kernel = tile->kernel;
    const Variable *variable = &kernel->spec->variables[j];
    const int64_t width = kernel->width, stride = padded(kernel->width);
    VariableCells *cells = &tile->cells[j];
    if (tile->has_values[j])
        return cells->values;
    tile->has_values[j] = true;
    bool is_known;
    float *kept = recall(tile, &tile->variable_memories[j], 1, &is_known);
    float *values = kept ? kept : cells->own_values;
    cells->values = values;
    if (is_known)
        return values;
    if (variable->kind == VARIABLE_FEATURE) {
        for (int i = 0; i < tile->count; i++)
            values[i] = tile->features[i * width + variable->index];
    } else if (variable->kind == VARIABLE_CATEGORY) {
        // A missing cell is the last level.
        for (int64_t i = 0; i < tile->count; i++) {
            const float code = tile->codes[i * kernel->code_width + variable->index];
            values[i] =
                code < 0 || code >= (float)variable->size ? (float)(variable->size - 1) : code;
        }
    } else if (variable->kind == VARIABLE_DIRECTION) {
        const float *plain = plain_block(tile),
                    *mix = kernel_vector(kernel, VECTOR_MIXES + variable->index);
        for (int i = 0; i < tile->count; i++)
            values[i] = dot(plain + i * stride, mix, (int)stride);
    } else {
        const float *mean = kernel_vector(kernel, VECTOR_MEAN),
                    *mix = kernel_vector(kernel, VECTOR_MIXES + variable->index);
        for (int i = 0; i < tile->count; i++)
            values[i] = squared_distance(tile->features + i * width, mean, mix, (int)width);
    }
    return values;
}

static void look_up_singly(const float *table, int size, const int32_t *indices, int count,
                           float *out) {
    (void)size;
    for (int i = 0; i < count; i++)
        out[i] = table[indices[i]];
}

#ifdef TARGET_AVX512
// A table of up to 32 entries is held in two registers. The arrays have TILE_ROWS entries.
TARGET_AVX512 static void look_up_in_registers(const float *table, int size, const int32_t *indices,
                                               int count, float *out) {
    if (size > 32) {
        look_up_singly(table, size, indices, count, out);
        return;
    }
    const uint64_t mask = (UINT64_C(1) << size) - 1;
    const __m512 low = _mm512_maskz_loadu_ps((__mmask16)mask, table);
    const __m512 high =
        size > 16 ? _mm512_maskz_loadu_ps((__mmask16)(mask >> 16), table + 16) : low;
    for (int i = 0; i < count; i += 16)
        _mm512_storeu_ps(out + i,
                         _mm512_permutex2var_ps(low, _mm512_loadu_si512(indices + i), high));
}
#endif

// The entries of a table with one for each knot, at both ends of each row's bin.
static inline void look_up_ends(const Tile *tile, int j, const float *table, float *low,
                                float *high) {
    const int bin_count = tile->kernel->spec->variables[j].size - 1;
    tile->loops->look_up(table, bin_count, tile->cells[j].bins, tile->count, low);
    tile->loops->look_up(table + 1, bin_count, tile->cells[j].bins, tile->count, high);
}

// Counting the knots below a value is quicker in vectors than searching for it.
static inline const VariableCells *binned(Tile *tile, int j) {
    const Variable *variable = &tile->kernel->spec->variables[j];
    VariableCells *cells = &tile->cells[j];
    if (tile->has_bins[j])
        return cells;
    tile->has_bins[j] = true;
    const float *values = values_of(tile, j);
    const int count = tile->count;
    float inner[MAX_KNOTS - 2], low[TILE_ROWS], high[TILE_ROWS];
    for (int k = 0; k < MAX_KNOTS - 2; k++)
        inner[k] = k + 2 < variable->size ? variable->knots[k + 1] : NAN;
#pragma omp simd
    for (int i = 0; i < count; i++) {
        int32_t bin = 0;
#pragma GCC unroll 32
        for (int k = 0; k < MAX_KNOTS - 2; k++)
            bin += values[i] >= inner[k];
        cells->bins[i] = bin;
    }
    look_up_ends(tile, j, variable->knots, low, high);
#pragma omp simd
    for (int i = 0; i < count; i++)
        cells->fractions[i] =
            0.5F + clip_float((values[i] - low[i]) / (high[i] - low[i]) - 0.5F, 0.5F);
    return cells;
}

static inline const float *normal_scores(Tile *tile, int j) {
    VariableCells *cells = &tile->cells[j];
    if (tile->has_scores[j])
        return cells->scores;
    tile->has_scores[j] = true;
    binned(tile, j);
    float low[TILE_ROWS], high[TILE_ROWS];
    look_up_ends(tile, j, tile->kernel->spec->variables[j].scores, low, high);
    const int count = tile->count;
#pragma omp simd
    for (int i = 0; i < count; i++)
        cells->scores[i] = low[i] + cells->fractions[i] * (high[i] - low[i]);
    return cells->scores;
}

static inline void multiply_by_scores(Tile *tile, Factor factor, float *product) {
    const float *scores = normal_scores(tile, factor.variable);
    const bool is_sigmoid = factor.shape == SHAPE_SIGMOID;
    const int count = tile->count;
#pragma omp simd
    for (int i = 0; i < count; i++) {
        const float u = scores[i], c = clip_float(u, 3);
        product[i] *= is_sigmoid ? c * (27 + c * c) / (27 + 9 * c * c) : u; // Padé's tanh
    }
}

static inline void multiply_by_feature(Tile *tile, Factor factor, float *product) {
    const Variable *variable = &tile->kernel->spec->variables[factor.variable];
    const float *values = values_of(tile, factor.variable);
    const float mean = variable->mean, scale = variable->scale, parameter = factor.parameter;
    const float if_so = factor.shape == SHAPE_ABOVE || factor.shape == SHAPE_IS;
    const int count = tile->count;
    if (factor.shape == SHAPE_LINEAR) {
#pragma omp simd
        for (int i = 0; i < count; i++)
            product[i] *= clip_float((values[i] - mean) * scale, LINEAR_LIMIT);
        // NOLINTNEXTLINE(bugprone-branch-clone): the check takes all simd loops for equal.
    } else if (factor.shape == SHAPE_ABOVE || factor.shape == SHAPE_NOT_ABOVE) {
#pragma omp simd
        for (int i = 0; i < count; i++)
            product[i] *= values[i] > parameter ? if_so : 1 - if_so;
    } else if (factor.shape == SHAPE_IS || factor.shape == SHAPE_IS_NOT) {
#pragma omp simd
        for (int i = 0; i < count; i++)
            product[i] *= values[i] == parameter ? if_so : 1 - if_so;
    } else {
        multiply_by_scores(tile, factor, product);
    }
}

// The tensor product with a factor of many features. A curve splits each non-zero in two.
static inline void multiply_by_basis(Tile *tile, Factor factor, Nonzeros *product) {
    const int size = tile->kernel->spec->variables[factor.variable].size;
    const int count = tile->count, before = product->count;
    for (int z = 0; z < before; z++) {
        int32_t *index = product->index[z];
        if (factor.shape == SHAPE_LEVELS) {
            const float *codes = values_of(tile, factor.variable);
#pragma omp simd
            for (int i = 0; i < count; i++)
                index[i] = index[i] * size + (int32_t)codes[i];
            continue;
        }
        const VariableCells *cells = binned(tile, factor.variable);
        int32_t *next_index = product->index[product->count];
        float *value = product->value[z], *next_value = product->value[product->count++];
#pragma omp simd
        for (int i = 0; i < count; i++) {
            index[i] = index[i] * size + cells->bins[i];
            next_index[i] = index[i] + 1;
            next_value[i] = value[i] * cells->fractions[i];
            value[i] -= next_value[i];
        }
    }
}

// Returns whether the term has many features.
static inline bool expand(Tile *tile, const Term *term) {
    Nonzeros *product = &tile->product;
    product->count = 1;
    for (int i = 0; i < TILE_ROWS; i++)
        product->value[0][i] = 1;
    if (tile->has_indices)
        memset(product->index[0], 0, sizeof product->index[0]);
    bool has_many = false;
    for (int f = 0; f < term->factor_count; f++)
        if (!has_many_features(term->factors[f].shape))
            multiply_by_feature(tile, term->factors[f], product->value[0]);
    for (int f = 0; f < term->factor_count; f++) {
        if (has_many_features(term->factors[f].shape)) {
            multiply_by_basis(tile, term->factors[f], product);
            has_many = true;
        }
    }
    tile->has_indices = has_many;
    return has_many;
}

static inline void add_scores(Tile *tile, const Term *term, const float *coefficients,
                              float *scores) {
    const Nonzeros *product = &tile->product;
    const int count = tile->count;
    if (term->kind != TERM_PRODUCT) {
        const int width = term_width(tile->kernel, term);
        const float *block = block_of(tile, term->kind);
        for (int64_t i = 0; i < count; i++)
            scores[i] += dot(block + i * width, coefficients, width);
    } else if (expand(tile, term)) {
        const int width = term_width(tile->kernel, term);
        for (int z = 0; z < product->count; z++) {
            float found[TILE_ROWS];
            tile->loops->look_up(coefficients, width, product->index[z], count, found);
#pragma omp simd
            for (int i = 0; i < count; i++)
                scores[i] += found[i] * product->value[z][i];
        }
    } else {
#pragma omp simd
        for (int i = 0; i < count; i++)
            scores[i] += coefficients[0] * product->value[0][i];
    }
}

static inline void add_lane_sums(const float *block, int count, int64_t width, int lanes,
                                 const double *weights, double *sums) {
    double totals[2 * FLOAT_LANES] = {0};
    for (int i = 0; i < count; i++) {
#pragma omp simd
        for (int k = 0; k < lanes; k++)
            totals[k] += fixed_point(weights[i] * block[i * width + k]);
    }
    for (int k = 0; k < lanes; k++)
        sums[k] += totals[k];
}

static inline void add_block_sums(const float *block, int count, int64_t width,
                                  const double *weights, double *sums) {
    enum { WIDE = 2 * FLOAT_LANES };
    int64_t first = 0;
    for (; first + FLOAT_LANES < width; first += WIDE)
        add_lane_sums(block + first, count, width, WIDE, weights, sums + first);
    if (first < width)
        add_lane_sums(block + first, count, width, FLOAT_LANES, weights, sums + first);
}

static inline void add_scattered_sums(const Nonzeros *product, int count, const double *weights,
                                      double *sums) {
    for (int z = 0; z < product->count; z++) {
        double terms[TILE_ROWS];
#pragma omp simd
        for (int i = 0; i < count; i++)
            terms[i] = fixed_point(weights[i] * product->value[z][i]);
#pragma GCC unroll 4
        for (int i = 0; i < count; i++)
            sums[product->index[z][i]] += terms[i];
    }
}

static inline void add_sums(Tile *tile, const Term *term, const double *weights, double *sums) {
    const Nonzeros *product = &tile->product;
    const int count = tile->count;
    if (term->kind != TERM_PRODUCT) {
        add_block_sums(block_of(tile, term->kind), count, term_width(tile->kernel, term), weights,
                       sums);
    } else if (expand(tile, term)) {
        add_scattered_sums(product, count, weights, sums);
    } else {
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int i = 0; i < count; i++)
            sum += fixed_point(weights[i] * product->value[0][i]);
        sums[0] += sum;
    }
}

// The loops above, compiled for one instruction set.
// NOLINTBEGIN(bugprone-macro-parentheses): TARGET is an attribute.
#define DEFINE_LOOPS(isa, TARGET, look_up)                                                         \
    TARGET static const float *values_##isa(Tile *t, int j) {                                      \
        return values_of(t, j);                                                                    \
    }                                                                                              \
    TARGET static const float *block_##isa(Tile *t, TermKind k) {                                  \
        return block_of(t, k);                                                                     \
    }                                                                                              \
    TARGET static void expand_##isa(Tile *t, const Term *g) {                                      \
        expand(t, g);                                                                              \
    }                                                                                              \
    TARGET static void scores_##isa(Tile *t, const Term *g, const float *c, float *s) {            \
        add_scores(t, g, c, s);                                                                    \
    }                                                                                              \
    TARGET static void sums_##isa(Tile *t, const Term *g, const double *w, double *s) {            \
        add_sums(t, g, w, s);                                                                      \
    }                                                                                              \
    static const TileLoops loops_##isa = {values_##isa, block_##isa, expand_##isa,                 \
                                          scores_##isa, sums_##isa,  look_up};
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_LOOPS(portable, , look_up_singly)
#ifdef TARGET_AVX2
DEFINE_LOOPS(avx2, TARGET_AVX2 __attribute__((flatten)), look_up_singly)
DEFINE_LOOPS(avx512, TARGET_AVX512 __attribute__((flatten)), look_up_in_registers)
#endif

const TileLoops *tile_loops_chosen(void) {
    const Isa isa = isa_chosen();
    return ISA_VARIANT(isa, loops);
}
