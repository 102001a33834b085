#include "kmm/raking/features.h"

#include "comm/rows.h"

#include <cblas.h>
#include <string.h>

// A row is padded to whole LANES, and summed in that many parts whatever the instruction set.
enum { LANES = 8, CACHED_VALUES = 4096, BLOCK_ROWS = 512 };

// ψ″ is 0 at the bound. A little is left, as the row may come off it.
static const double CURVATURE_AT_BOUND = 1e-3;

static int64_t stride_of(const RakedFeatures *f) {
    return round_up(f->matrix->width + 1, LANES);
}

void raked_features_alloc(Arena *arena, RakedFeatures *features) {
    features->isa = isa_chosen();
    features->factors = ARENA_ARRAY(arena, double, features->matrix->width);
    features->gaps = ARENA_ARRAY(arena, double, features->matrix->width);
    features->theta = ARENA_ARRAY(arena, double, stride_of(features));
    features->tile = arena_alloc(arena, BLOCK_ROWS, stride_of(features) * sizeof(double));
}

double raked_features_bytes(double width) {
    return 12 * (width + LANES) * (width + 2 * BLOCK_ROWS);
}

// Each row is multiplied by its scale, if there are any.
ISA_BODY void expand(const RakedFeatures *f, const float *cells, int count, const double *scales,
                     double *out) {
    const int64_t width = f->matrix->width, stride = stride_of(f);
    const double *factors = f->factors, *targets = f->targets;
    for (int i = 0; i < count; i++, cells += width, out += stride) {
        const double scale = out[0] = scales ? scales[i] : 1;
#pragma omp simd
        for (int64_t k = 0; k < width; k++) {
            const double value = factors[k] * (cells[k] - targets[k]) * scale;
            out[1 + k] = isnan(value) ? 0 : value;
        }
    }
}

ISA_BODY void score_tile(const RakedFeatures *f, int64_t first, int count, double *scores) {
    const int64_t stride = stride_of(f);
    expand(f, matrix_rows(f->matrix, first, count), count, NULL, f->tile);
    for (int i = 0; i < count; i++) {
        double s[LANES] = {0};
        for (int64_t k = 0; k < stride; k += LANES)
#pragma omp simd
            for (int lane = 0; lane < LANES; lane++)
                s[lane] += f->theta[k + lane] * f->tile[i * stride + k + lane];
        scores[i] = ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7]));
    }
}

ISA_BODY void sum_tile(const RakedFeatures *f, int count, const double *weights, FixedSums sums) {
    const int64_t stride = stride_of(f);
    for (int64_t k = 0; k < stride; k += LANES) {
        double values[LANES] = {0}, remainders[LANES] = {0};
        for (int i = 0; i < count; i++)
#pragma omp simd
            for (int lane = 0; lane < LANES; lane++)
                fixed_sums_add((FixedSums){.values = values, .remainders = remainders}, lane,
                               weights[i] * f->tile[i * stride + k + lane]);
        for (int lane = 0; lane < LANES && k + lane <= f->matrix->width; lane++) {
            sums.values[k + lane] += values[lane];
            sums.remainders[k + lane] += remainders[lane];
        }
    }
}

ISA_VARIANTS(expand,
             (const RakedFeatures *f, const float *cells, int count, const double *scales,
              double *out),
             (f, cells, count, scales, out))
ISA_VARIANTS(score_tile, (const RakedFeatures *f, int64_t first, int count, double *scores),
             (f, first, count, scores))
ISA_VARIANTS(sum_tile, (const RakedFeatures *f, int count, const double *weights, FixedSums sums),
             (f, count, weights, sums))

static void set_theta(void *context, const double *theta) {
    const RakedFeatures *f = context;
    memcpy(f->theta, theta, f->problem->size * sizeof *theta);
}

static int load_scores(void *context, int64_t first, double *scores) {
    const RakedFeatures *f = context;
    const int count = (int)min_i64(max_i64(CACHED_VALUES / stride_of(f), 16),
                                   min_i64(ENTROPY_TILE_ROWS, f->matrix->rows.count - first));
    ISA_VARIANT(f->isa, score_tile)(f, first, count, scores);
    return count;
}

static void exponentiate(void *context, int count, double *values) {
    (void)context;
    for (int i = 0; i < count; i++)
        values[i] = exp(values[i]);
}

static void add_sums(void *context, int count, const double *weights, FixedSums sums) {
    const RakedFeatures *f = context;
    ISA_VARIANT(f->isa, sum_tile)(f, count, weights, sums);
}

static void finish_sums(void *context, const double *totals, double *sums) {
    const RakedFeatures *f = context;
    memcpy(sums, totals, f->problem->size * sizeof *sums);
    for (int k = 0; k < f->matrix->width; k++)
        f->gaps[k] = totals[1 + k] / f->problem->total_weight;
}

// Puts rows into the tile from `at` on, each times the root of its q ψ″. `weights` may be NULL.
static void load_curved(const RakedFeatures *f, const float *cells, const double *weights,
                        const double *ratios, int count, int at) {
    double roots[BLOCK_ROWS];
    for (int i = 0; i < count; i++)
        roots[i] = sqrt((weights ? weights[i] : 1) * ratios[i] *
                        (ratios[i] < f->problem->bound ? 1 : CURVATURE_AT_BOUND));
    ISA_VARIANT(f->isa, expand)(f, cells, count, roots, f->tile + at * stride_of(f));
}

// Blocks have fixed edges and are added in fixed point, so it does not matter which rank takes one.
// The rank that holds a block's first row does, and fetches what it lacks of its last block.
static Status add_gram(void *context, const double *theta, double *gram, double *diagonal) {
    (void)theta, (void)diagonal;
    const RakedFeatures *f = context;
    const RowMatrix *matrix = f->matrix;
    const RowRange own = matrix->rows;
    const int size = f->problem->size;
    const int64_t start = round_up(own.first, BLOCK_ROWS) - own.first, end = own.first + own.count;
    const int lacking =
        start < own.count ? (int)(min_i64(round_up(end, BLOCK_ROWS), own.total) - end) : 0;
    SCOPED_ARENA(scratch);
    FixedSums sums = fixed_sums_alloc(&scratch, (int64_t)size * (size + 1) / 2, true);
    float *cells = arena_alloc(&scratch, lacking, matrix->width * sizeof(float));
    TRY(comm_agree(f->problem->comm, arena_status(&scratch)));
    int64_t listed[BLOCK_ROWS];
    for (int i = 0; i < lacking; i++)
        listed[i] = end + i;
    double weights[BLOCK_ROWS], ratios[BLOCK_ROWS];
    const RowFetch arrays[] = {
        {row_source_of(matrix), cells},
        {{.rows = own, .row_bytes = sizeof(double), .data = f->ratios}, ratios},
        {row_weights_of(matrix), weights}};
    TRY(rows_fetch_together(f->problem->comm, arrays, matrix->weights ? 3 : 2, listed, lacking));
    for (int64_t first = start; first < own.count; first += BLOCK_ROWS) {
        const int count = (int)min_i64(BLOCK_ROWS, own.count - first);
        const int fetched = count < BLOCK_ROWS ? lacking : 0;
        load_curved(f, matrix_rows(matrix, first, count),
                    matrix->weights ? matrix->weights + first : NULL, f->ratios + first, count, 0);
        load_curved(f, cells, matrix->weights ? weights : NULL, ratios, fetched, count);
        cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, size, count + fetched, 1, f->tile,
                    (int)stride_of(f), 0, gram, size);
        for (int64_t j = 0; j < size; j++)
#pragma omp simd
            for (int64_t k = 0; k <= j; k++)
                fixed_sums_add(sums, j * (j + 1) / 2 + k, gram[j * size + k]);
        fixed_sums_carry(&sums, BLOCK_ROWS);
    }
    fixed_sums_finish(f->problem->comm, &sums);
    for (int64_t j = 0; j < size; j++)
        for (int64_t k = 0; k <= j; k++)
            gram[j * size + k] = sums.values[j * (j + 1) / 2 + k] / f->problem->total_weight;
    return STATUS_OK;
}

const EntropyOperations raked_operations = {set_theta, load_scores, exponentiate,
                                            add_sums,  finish_sums, add_gram};
