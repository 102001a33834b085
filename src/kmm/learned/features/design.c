#include "kmm/learned/features/design.h"

#include "base/denormals.h"
#include "base/isa.h"

#include <cblas.h>

#include <string.h>

// A curve's features leave out this much of its kernel, at the worst knot.
static const double CURVE_RESIDUAL = 0.02;

// Added to the landmarks' Gram matrix. It keeps raw coefficients small enough for float32.
static const double LANDMARK_JITTER = 2e-3;

// Rows whose products are summed in float32 before they are added in float64.
enum { GRAM_ROWS = 1024 };

// Pivoted Cholesky of the Gaussian kernel on the knots' normal scores. Returns its rank.
static int curve_root(const Variable *variable, double length, double root[MAX_KNOTS][MAX_KNOTS]) {
    double left[MAX_KNOTS];
    for (int k = 0; k < MAX_KNOTS; k++)
        left[k] = k < variable->size;
    int rank = 0;
    for (int pivot = variable->size / 2; rank < variable->size && left[pivot] > CURVE_RESIDUAL;
         rank++) {
        const double norm = sqrt(left[pivot]);
        for (int k = 0; k < variable->size; k++) {
            double value =
                exp(-square((variable->scores[k] - variable->scores[pivot]) / length) / 2);
            for (int r = 0; r < rank; r++)
                value -= root[k][r] * root[pivot][r];
            root[k][rank] = value / norm;
            left[k] -= square(root[k][rank]);
        }
        for (int k = 0; k < variable->size; k++)
            pivot = left[k] > left[pivot] + 1e-9 ? k : pivot;
    }
    return rank;
}

// The root of one factor's prior; that of levels is the identity.
typedef struct {
    int raw_size, size;
    bool is_curve;
    double root[MAX_KNOTS][MAX_KNOTS];
} FactorRoot;

static void factor_roots(const LearnedKernel *kernel, const Term *term, FactorRoot roots[2]) {
    roots[0] = roots[1] = (FactorRoot){.raw_size = 1, .size = 1};
    for (int f = 0, found = 0; f < term->factor_count; f++) {
        const Factor factor = term->factors[f];
        const Variable *variable = &kernel->spec->variables[factor.variable];
        if (!has_many_features(factor.shape))
            continue;
        FactorRoot *root = &roots[found++];
        root->is_curve = factor.shape == SHAPE_CURVE;
        root->raw_size = variable->size;
        root->size =
            root->is_curve ? curve_root(variable, factor.parameter, root->root) : variable->size;
    }
}

static double root_entry(const FactorRoot *root, int raw, int feature) {
    return root->is_curve ? root->root[raw][feature] : raw == feature;
}

static const float *feature_sizes(const LearnedKernel *kernel, TermKind kind) {
    return kernel_vector(kernel, kind == TERM_PLAIN ? VECTOR_PLAIN_SIZE : VECTOR_BUMP_SIZE);
}

int term_size(const LearnedKernel *kernel, const Term *term) {
    if (term->kind == TERM_GAUSSIAN)
        return kernel->spec->landmark_count;
    if (term->kind == TERM_PRODUCT) {
        FactorRoot roots[2];
        factor_roots(kernel, term, roots);
        return roots[0].size * roots[1].size;
    }
    int size = 0;
    for (int k = 0; k < kernel->width; k++)
        size += feature_sizes(kernel, term->kind)[k] > 0;
    return size;
}

// `sizes` may be NULL, which picks every raw feature as it is.
static Status pick_features(Arena *arena, const float *sizes, TermLayout *layout) {
    int *picks = ARENA_ARRAY(arena, int, layout->size);
    float *scales = ARENA_ARRAY(arena, float, layout->size);
    TRY(arena_status(arena));
    for (int k = 0, found = 0; found < layout->size; k++) {
        picks[found] = k;
        scales[found] = sizes ? sizes[k] : 1;
        found += scales[found] > 0;
    }
    layout->picks = picks;
    layout->scales = scales;
    return STATUS_OK;
}

static Status product_root(Arena *arena, const LearnedKernel *kernel, const Term *term,
                           TermLayout *layout) {
    FactorRoot roots[2];
    factor_roots(kernel, term, roots);
    const FactorRoot *a = &roots[0], *b = &roots[1];
    if (!a->is_curve && !b->is_curve)
        return pick_features(arena, NULL, layout);
    float *root = arena_alloc(arena, layout->raw_size, layout->size * sizeof(float));
    TRY(arena_status(arena));
    layout->root = root;
    for (int raw = 0; raw < layout->raw_size; raw++)
        for (int k = 0; k < layout->size; k++)
            *root++ = (float)(root_entry(a, raw / b->raw_size, k / b->size) *
                              root_entry(b, raw % b->raw_size, k % b->size));
    return STATUS_OK;
}

// R = L⁻ᵀ, where L Lᵀ is the landmarks' Gram matrix. Every rank must get the same bits, which
// neither LAPACK nor the kernel's tiles promise between different CPUs.
static Status gaussian_root(Arena *arena, const LearnedKernel *kernel, TermLayout *layout) {
    const int64_t r = layout->size, width = kernel->width;
    float *root = arena_alloc(arena, layout->raw_size, r * sizeof(float));
    double *factor = arena_alloc(arena, r, r * sizeof(double));
    TRY(arena_status(arena));
    for (int64_t i = 0; i < r; i++) {
        double inverse[LEARNED_LANDMARKS] = {0};
        for (int64_t j = 0; j <= i; j++) {
            double distance = 0, value = i == j ? LANDMARK_JITTER : 0;
            for (int64_t k = 0; k < width; k++) {
                const float gap =
                    kernel->landmarks[i * width + k] - kernel->landmarks[j * width + k];
                distance +=
                    k < width - kernel->bandwidths.coded_count ? square(gap) : 2 * (gap != 0);
            }
            for (int s = 0; s < kernel->bandwidths.count; s++)
                value += exp(-distance / (2 * square(kernel->bandwidths.sigma[s])));
            for (int64_t k = 0; k < j; k++)
                value -= factor[i * r + k] * factor[j * r + k];
            factor[i * r + j] = i == j ? sqrt(value) : value / factor[j * r + j];
        }
        inverse[i] = 1;
        for (int64_t j = i; j >= 0; j--) {
            inverse[j] /= factor[j * r + j];
            root[j * r + i] = (float)inverse[j];
            for (int64_t k = 0; k < j; k++)
                inverse[k] -= inverse[j] * factor[j * r + k];
        }
    }
    layout->root = root;
    return STATUS_OK;
}

Status design_create(Arena *arena, const LearnedKernel *kernel, Tile *tile, const Term *terms,
                     int term_count, Design *design) {
    *design = (Design){.kernel = kernel,
                       .tile = tile,
                       .term_count = term_count,
                       .size = 1,
                       .raw_size = 1,
                       .terms = terms,
                       .layouts = ARENA_ARRAY(arena, TermLayout, term_count)};
    TRY(arena_status(arena));
    for (int g = 0; g < term_count; g++) {
        const Term *term = &terms[g];
        TermLayout *layout = &design->layouts[g];
        *layout = (TermLayout){.first = design->size,
                               .size = term_size(kernel, term),
                               .first_raw = design->raw_size,
                               .raw_size = term_width(kernel, term)};
        design->size += layout->size;
        design->raw_size += layout->raw_size;
        TRY(term->kind == TERM_PRODUCT ? product_root(arena, kernel, term, layout)
            : term->kind == TERM_GAUSSIAN
                ? gaussian_root(arena, kernel, layout)
                : pick_features(arena, feature_sizes(kernel, term->kind), layout));
    }
    return STATUS_OK;
}

void design_raw_coefficients(const Design *design, const double *theta, float *raw) {
    memset(raw, 0, design->raw_size * sizeof *raw);
    raw[0] = (float)theta[0];
    for (const TermLayout *t = design->layouts; t < design->layouts + design->term_count; t++) {
        for (int k = 0; k < t->size && !t->root; k++)
            raw[t->first_raw + t->picks[k]] = (float)(t->scales[k] * theta[t->first + k]);
        for (int64_t j = 0; j < t->raw_size && t->root; j++) {
            double sum = 0;
            for (int k = 0; k < t->size; k++)
                sum += t->root[j * t->size + k] * theta[t->first + k];
            raw[t->first_raw + j] = (float)sum;
        }
    }
}

void design_sums_from_raw(const Design *design, const double *raw_sums, double *sums) {
    sums[0] = raw_sums[0];
    for (const TermLayout *t = design->layouts; t < design->layouts + design->term_count; t++) {
        for (int k = 0; k < t->size; k++)
            sums[t->first + k] = t->root ? 0 : t->scales[k] * raw_sums[t->first_raw + t->picks[k]];
        for (int64_t j = 0; j < t->raw_size && t->root; j++)
            for (int k = 0; k < t->size; k++)
                sums[t->first + k] += t->root[j * t->size + k] * raw_sums[t->first_raw + j];
    }
}

void design_scores(const Design *design, const float *raw, int count, float *scores) {
    for (int i = 0; i < count; i++)
        scores[i] = raw[0];
    for (int g = 0; g < design->term_count; g++)
        tile_add_scores(design->tile, &design->terms[g], raw + design->layouts[g].first_raw,
                        scores);
}

void design_add_sums(const Design *design, int count, const double *weights, double *raw_sums) {
    double total = 0;
#pragma omp simd reduction(+ : total)
    for (int i = 0; i < count; i++)
        total += fixed_point(weights[i]);
    raw_sums[0] += total;
    for (int g = 0; g < design->term_count; g++)
        tile_add_sums(design->tile, &design->terms[g], weights,
                      raw_sums + design->layouts[g].first_raw);
}

// Short vectors suit a curve's few features. The last vector overlaps the one before it.
static inline void mix_root_rows(const TermLayout *t, const Nonzeros *product, int nonzeros,
                                 int count, float *out, int64_t stride) {
    enum { LANES = 4 };
    typedef float Floats __attribute__((vector_size(4 * LANES), may_alias, aligned(4)));
    const int64_t size = t->size;
    for (int i = 0; i < count; i++, out += stride) {
        const float *rows[MAX_NONZEROS];
        float values[MAX_NONZEROS];
        for (int z = 0; z < nonzeros; z++) {
            rows[z] = t->root + product->index[z][i] * size;
            values[z] = product->value[z][i];
        }
        for (int64_t next = 0; next < size && size >= LANES; next += LANES) {
            const int64_t k = min_i64(next, size - LANES);
            Floats sums = values[0] * *(const Floats *)(rows[0] + k);
            for (int z = 1; z < nonzeros; z++)
                sums += values[z] * *(const Floats *)(rows[z] + k);
            *(Floats *)(out + k) = sums;
        }
        for (int k = 0; k < size && size < LANES; k++)
            for (int z = 0; z < nonzeros; z++)
                out[k] += values[z] * rows[z][k];
    }
}

// Adds one term's features for the loaded tile to out[count][stride], which starts zeroed.
static void fill_features(const Design *design, int g, int count, float *out, int64_t stride) {
    const TermLayout *t = &design->layouts[g];
    if (design->terms[g].kind != TERM_PRODUCT) {
        const float *block = tile_block(design->tile, design->terms[g].kind);
        if (t->root)
            cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, count, t->size, t->size, 1,
                        block, t->raw_size, t->root, t->size, 0, out, (int)stride);
        for (int64_t i = 0; i < count && !t->root; i++)
            for (int k = 0; k < t->size; k++)
                out[i * stride + k] = t->scales[k] * block[i * t->raw_size + t->picks[k]];
        return;
    }
    const Nonzeros *product = tile_product(design->tile, &design->terms[g]);
    for (int i = 0; i < count && !t->root; i++)
        out[i * stride + product->index[0][i]] = product->value[0][i];
    if (t->root && product->count == 2)
        mix_root_rows(t, product, 2, count, out, stride);
    else if (t->root)
        mix_root_rows(t, product, MAX_NONZEROS, count, out, stride);
}

void design_features(const Design *design, int count, float *out, int64_t stride) {
    for (int i = 0; i < count; i++) {
        memset(out + i * stride, 0, design->size * sizeof *out);
        out[i * stride] = 1;
    }
    for (int g = 0; g < design->term_count; g++)
        fill_features(design, g, count, out + design->layouts[g].first, stride);
}

// Only terms that pick their features are left out of the dense part.
static void add_diagonal(const Design *design, int g, int count, const double *weights,
                         double *diagonal) {
    const TermLayout *t = &design->layouts[g];
    if (design->terms[g].kind == TERM_PRODUCT) {
        const Nonzeros *product = tile_product(design->tile, &design->terms[g]);
        for (int i = 0; i < count; i++)
            diagonal[product->index[0][i]] += weights[i] * square(product->value[0][i]);
        return;
    }
    const float *block = tile_block(design->tile, design->terms[g].kind);
    for (int64_t i = 0; i < count; i++)
        for (int k = 0; k < t->size; k++)
            diagonal[k] += weights[i] * square(t->scales[k] * block[i * t->raw_size + t->picks[k]]);
}

ISA_BODY void weigh_rows(int count, const double *weights, int64_t order, float *out) {
    for (int i = 0; i < count; i++, out += order) {
        const float root = (float)sqrt(weights[i]);
        for (int64_t k = 0; k < order; k++)
            out[k] *= root;
        out[0] = root;
    }
}

ISA_VARIANTS(weigh_rows, (int count, const double *weights, int64_t order, float *out),
             (count, weights, order, out))

// The features of the first terms, which number `dense`, times the roots of the rows' weights.
static void fill_tile(const Design *design, int count, const double *weights, int64_t dense,
                      float *out) {
    memset(out, 0, count * dense * sizeof *out);
    for (int g = 0; g < design->term_count && design->layouts[g].first < dense; g++)
        fill_features(design, g, count, out + design->layouts[g].first, dense);
    ISA_VARIANT(isa_chosen(), weigh_rows)(count, weights, dense, out);
}

// Where the categories begin that end the first `order` features. A row has one level of each, so
// their products are added without the zeros.
static int count_dense(const Design *design, int order) {
    int dense = order;
    for (int g = design->term_count - 1; g >= 0; g--)
        if (term_is_levels(&design->terms[g]) &&
            design->layouts[g].first + design->layouts[g].size == dense)
            dense = design->layouts[g].first;
    return dense;
}

ISA_BODY void add_level_rows(const float *levels, int count, const double *weights,
                             const float *features, int64_t dense, int64_t order, double *gram) {
    for (int i = 0; i < count; i++, features += dense) {
        double *sums = gram + (int64_t)levels[i] * order;
        const double root = sqrt(weights[i]);
        for (int64_t k = 0; k < dense; k++)
            sums[k] += root * features[k];
    }
}

ISA_VARIANTS(add_level_rows,
             (const float *levels, int count, const double *weights, const float *features,
              int64_t dense, int64_t order, double *gram),
             (levels, count, weights, features, dense, order, gram))

// Adds the products of category g's levels with the tile's dense features and with other levels.
static void add_levels(const Design *design, int g, int count, const double *weights,
                       const float *features, int64_t dense, int64_t order, double *gram) {
    const float *levels = tile_values(design->tile, design->terms[g].factors[0].variable);
    gram += design->layouts[g].first * order;
    ISA_VARIANT(isa_chosen(), add_level_rows)(levels, count, weights, features, dense, order, gram);
    for (int other = g; other >= 0 && design->layouts[other].first >= dense; other--) {
        if (design->layouts[other].size == 0)
            continue;
        const float *others = tile_values(design->tile, design->terms[other].factors[0].variable);
        double *block = gram + design->layouts[other].first;
        for (int i = 0; i < count; i++)
            block[(int64_t)levels[i] * order + (int64_t)others[i]] += weights[i];
    }
}

Status design_add_gram(const Design *design, LearnedRows rows, const double *weights, int order,
                       double *gram, double *diagonal) {
    const int dense = count_dense(design, order);
    SCOPED_ARENA(scratch);
    float *features = arena_alloc(&scratch, GRAM_ROWS + TILE_ROWS, dense * sizeof(float));
    float *products = arena_alloc(&scratch, dense, dense * sizeof(float));
    TRY(arena_status(&scratch));
    SCOPED_FLUSH_DENORMALS;
    for (int64_t first = 0; first < rows.count;) {
        int64_t held = 0;
        for (int count; held < GRAM_ROWS && first < rows.count; first += count, held += count) {
            count = tile_load(design->tile, rows, first);
            float *tile = features + held * dense;
            fill_tile(design, count, weights + first, dense, tile);
            for (int g = 0; g < design->term_count; g++) {
                const int start = design->layouts[g].first;
                if (start >= order)
                    add_diagonal(design, g, count, weights + first, diagonal + start);
                else if (start >= dense && design->layouts[g].size > 0)
                    add_levels(design, g, count, weights + first, tile, dense, order, gram);
            }
        }
        cblas_ssyrk(CblasRowMajor, CblasLower, CblasTrans, dense, (int)held, 1, features, dense, 0,
                    products, dense);
        for (int64_t j = 0; j < dense; j++)
            for (int64_t k = 0; k <= j; k++)
                gram[j * order + k] += products[j * dense + k];
    }
    return STATUS_OK;
}
