#include "estimate/model/pool.h"

#include <cblas.h>
#include <stdlib.h>
#include <string.h>

// Products are summed in float32 over so many rows at a time.
enum { GRAM_ROWS = 1024 };

// A row's pull on its own residual is undone only so far.
static const float MAX_LEVERAGE = 0.998F;

ISA_BODY void centre(const float *roots, int count, float *values, double *squares) {
    double sum = 0, units = roots ? 0 : count, total = 0;
    if (roots) {
        for (int i = 0; i < count; i++)
            units += square(roots[i]), sum += square(roots[i]) * values[i];
    } else {
#pragma omp simd reduction(+ : sum)
        for (int i = 0; i < count; i++)
            sum += values[i];
    }
    const float mean = units > 0 ? (float)(sum / units) : 0;
    for (int i = 0; i < count && roots; i++)
        values[i] = (values[i] - mean) * roots[i];
    const float rest = roots ? 0 : mean;
#pragma omp simd reduction(+ : total)
    for (int i = 0; i < count; i++) {
        values[i] -= rest;
        total += (double)values[i] * values[i];
    }
    *squares += total;
}

ISA_VARIANTS(centre, (const float *roots, int count, float *values, double *squares),
             (roots, count, values, squares))

// Returns their deviation.
static double centre_in_arms(const Pool *pool, float *values) {
    const FitRows *rows = pool->rows;
    double squares = 0;
    for (const int *start = rows->starts; start < rows->starts + rows->arm_count; start++) {
        const float *roots = rows->roots ? rows->roots + *start : NULL;
        ISA_VARIANT(rows->rows.isa, centre)(roots, start[1] - *start, values + *start, &squares);
    }
    return sqrt(squares / pool->units);
}

// A `spread` of 0 stands for the column's own deviation.
static void append(Pool *pool, OutcomeTerm term, double spread) {
    float *column = pool_column(pool, pool->count);
    term_evaluate(&term, pool->rows->rows, column);
    const double deviation = centre_in_arms(pool, column);
    if (!(deviation > 1e-5))
        return;
    const float scale = (float)(1 / (spread > 0 ? spread : deviation));
    cblas_sscal(pool->rows->rows.count, scale, column, 1);
    pool->terms[pool->count++] = (PoolTerm){.term = term, .scale = scale};
}

typedef struct {
    OutcomeFactor factor;
    int place;
    float strength;
} PlainTerm;

static int strongest_first(const void *left, const void *right) {
    const PlainTerm *a = left, *b = right;
    return a->strength != b->strength ? (a->strength < b->strength ? 1 : -1) : a->place - b->place;
}

static int list_plain(const Predictors *predictors, PlainTerm *list) {
    int count = 0;
    for (int16_t c = 0; c < predictors->count && c != predictors->arm_column; c++) {
        const Predictor *p = &predictors->of[c];
        if (!p->is_category)
            list[count++].factor = (OutcomeFactor){c, FACTOR_LINE, 0};
        for (int bin = 0; p->is_category && bin < p->bin_count - 2; bin++)
            list[count++].factor = (OutcomeFactor){c, FACTOR_IS, p->edges[bin]};
        if (p->has_missing)
            list[count++].factor = (OutcomeFactor){c, FACTOR_MISSING, 0};
    }
    return count;
}

// From the response's sums in each bin: a term's covariance with it, on the ridge's scale.
static Status rank_plain(const Pool *pool, PlainTerm *list, int count) {
    const FitRows *rows = pool->rows;
    const Predictors *predictors = rows->predictors;
    SCOPED_ARENA(scratch);
    double *sums = ARENA_ARRAY(&scratch, double, predictors->bin_count);
    TRY(arena_status(&scratch));
    for (int64_t i = 0; i < rows->rows.count; i++)
        for (int c = 0; c < predictors->count; c++)
            sums[rows->bins[i * predictors->count + c]] +=
                pool->residuals[i] * (rows->roots ? rows->roots[i] : 1);
    for (int k = 0, level = 0; k < count; k++) {
        const OutcomeFactor factor = list[k].factor;
        const Predictor *p = &predictors->of[factor.column];
        level = k > 0 && list[k - 1].factor.column == factor.column ? level + 1 : 0;
        const int own_bin = factor.kind == FACTOR_IS ? level : p->bin_count - 1;
        double sum = factor.kind == FACTOR_LINE ? 0 : 2 * sums[p->first_bin + own_bin];
        for (int bin = 0; factor.kind == FACTOR_LINE && bin < p->bin_count - 1; bin++)
            sum += sums[p->first_bin + bin] * p->values[bin] / p->spread;
        list[k].place = k, list[k].strength = (float)fabs(sum);
    }
    qsort(list, count, sizeof *list, strongest_first);
    return STATUS_OK;
}

static double cluster_size(const Pool *pool) {
    const FitRows *rows = pool->rows;
    float *sizes = pool->cluster_sums;
    for (int i = 0; i < rows->rows.count && rows->clusters; i++)
        sizes[rows->clusters[i]] += rows->roots ? rows->roots[i] * rows->roots[i] : 1;
    return fmax(cblas_dsdot(rows->cluster_count, sizes, 1, sizes, 1) / pool->units, 1);
}

Status pool_create(const FitRows *rows, int max_plain, int room, Arena *arena, Pool *pool) {
    const Predictors *predictors = rows->predictors;
    const int n = rows->rows.count;
    SCOPED_ARENA(scratch);
    PlainTerm *plain = ARENA_ARRAY(&scratch, PlainTerm, predictors->bin_count);
    TRY(arena_status(&scratch));
    const int listed = list_plain(predictors, plain), taken = (int)min_i64(listed, max_plain);
    const int64_t size = taken + 1 + room;
    *pool = (Pool){.rows = rows,
                   .room = (int)size,
                   .terms = ARENA_ARRAY(arena, PoolTerm, size),
                   .columns = ARENA_ARRAY(arena, float, (size * n)),
                   .gram = ARENA_ARRAY(arena, double, (size * size)),
                   .residuals = ARENA_ARRAY(arena, float, n),
                   .work = ARENA_ARRAY(arena, float, (size * size)),
                   .cluster_sums = arena_alloc(arena, rows->cluster_count, 3 * sizeof(float))};
    TRY(arena_status(arena));
    for (int i = 0; i < n; i++)
        pool->units += rows->roots ? square(rows->roots[i]) : 1;
    pool->cluster_size = cluster_size(pool);
    memcpy(pool->residuals, rows->responses, n * sizeof(float));
    const double deviation = centre_in_arms(pool, pool->residuals);
    if (!(deviation > 1e-7))
        return STATUS_OK;
    cblas_sscal(n, (float)(1 / deviation), pool->residuals, 1);
    if (listed > taken)
        TRY(rank_plain(pool, plain, listed));
    for (const PlainTerm *p = plain; p < plain + taken; p++)
        append(pool, term_with((OutcomeTerm){0}, p->factor),
               p->factor.kind == FACTOR_LINE ? predictors->of[p->factor.column].spread : 0.5);
    pool->plain_count = pool->count++;
    pool->room = pool->count + room; // constant terms have left places, which must stay free
    pool->terms[pool->plain_count].scale = (float)(1 / deviation);
    memcpy(pool_column(pool, pool->plain_count), pool->residuals, n * sizeof(float));
    pool_update_gram(pool);
    return STATUS_OK;
}

void pool_offer(Pool *pool, OutcomeTerm term) {
    for (int j = first_candidate(pool); j < pool->count; j++)
        if (terms_are_equal(&pool->terms[j].term, &term))
            return;
    if (pool->count < pool->room && term.count > 0)
        append(pool, term, 0);
}

void pool_make_room(Pool *pool, int places) {
    int from[MAX_MARGIN_TERMS + 1 + POOL_ROOM], kept = 0;
    const int first = first_candidate(pool), excess = pool->count + places - pool->room;
    if (excess <= 0)
        return;
    for (int j = 0; j < pool->count; j++) {
        int weaker = 0;
        for (int k = first; k < pool->count && j >= first; k++)
            weaker += !pool->terms[k].is_chosen &&
                      (pool->terms[k].margin < pool->terms[j].margin ||
                       (pool->terms[k].margin == pool->terms[j].margin && k < j));
        if (j < first || pool->terms[j].is_chosen || weaker >= excess)
            from[kept++] = j;
    }
    for (int64_t j = 0; j < kept; j++) {
        for (int k = 0; k < kept; k++)
            pool->gram[j * pool->room + k] = pool->gram[(int64_t)from[j] * pool->room + from[k]];
        if (from[j] == j)
            continue;
        pool->terms[j] = pool->terms[from[j]];
        memcpy(pool_column(pool, (int)j), pool_column(pool, from[j]),
               pool->rows->rows.count * sizeof(float));
    }
    pool->known = pool->count = kept;
}

void pool_update_gram(Pool *pool) {
    const int n = pool->rows->rows.count, fresh = pool->count - pool->known, count = pool->count;
    const int64_t room = pool->room;
    for (int64_t j = pool->known; j < count; j++)
        memset(pool->gram + j * room, 0, count * sizeof(double));
    for (int first = 0; first < n && fresh > 0; first += GRAM_ROWS) {
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, fresh, count,
                    (int)min_i64(GRAM_ROWS, n - first), 1, pool_column(pool, pool->known) + first,
                    n, pool->columns + first, n, 0, pool->work, count);
        for (int64_t j = 0; j < fresh; j++)
            for (int k = 0; k < count; k++)
                pool->gram[(pool->known + j) * room + k] += pool->work[j * count + k];
    }
    for (int64_t j = pool->known; j < count; j++)
        for (int64_t k = 0; k < j; k++)
            pool->gram[k * room + j] = pool->gram[j * room + k];
    pool->known = count;
}

double pool_find_residuals(const Pool *pool) {
    const int n = pool->rows->rows.count;
    memcpy(pool->residuals, pool_column(pool, pool->plain_count), n * sizeof(float));
    for (int j = 0; j < pool->count; j++)
        if (pool->terms[j].coefficient != 0)
            cblas_saxpy(n, (float)-pool->terms[j].coefficient, pool_column(pool, j), 1,
                        pool->residuals, 1);
    return cblas_dsdot(n, pool->residuals, 1, pool->residuals, 1) / pool->units;
}

// The jackknife's variance of the product, and the residuals' own sum of squares.
ISA_BODY void sum_row_parts(const float *column, const float *residuals, int count, float slope,
                            float inverse, float sums[2]) {
    float parts = 0, squares = 0;
#pragma omp simd reduction(+ : parts, squares)
    for (int i = 0; i < count; i++) {
        const float left = residuals[i] - slope * column[i], pull = column[i] * column[i] * inverse;
        const float part = column[i] * left / (1 - (pull < MAX_LEVERAGE ? pull : MAX_LEVERAGE));
        parts += part * part, squares += left * left;
    }
    sums[0] = parts, sums[1] = squares;
}

ISA_VARIANTS(sum_row_parts,
             (const float *column, const float *residuals, int count, float slope, float inverse,
              float sums[2]),
             (column, residuals, count, slope, inverse, sums))

static double sum_unit_parts(const Pool *pool, const float *column, float slope, float inverse) {
    double parts = 0;
    for (int i = 0; i < pool->rows->rows.count; i++) {
        const double units = square(pool->rows->roots[i]),
                     pull = fmin(square(column[i]) * inverse / units, MAX_LEVERAGE);
        parts += square(column[i] * (pool->residuals[i] - slope * column[i]) / (1 - pull)) / units;
    }
    return parts;
}

// Also gives the rows of a cluster that the column counts together: its size, if that is constant
// in each.
static double sum_cluster_parts(const Pool *pool, const float *column, float slope, float inverse,
                                double *together) {
    const FitRows *rows = pool->rows;
    float(*sums)[3] = memset(pool->cluster_sums, 0, rows->cluster_count * sizeof *sums);
    for (int i = 0; i < rows->rows.count; i++) {
        float *sum = sums[rows->clusters[i]];
        sum[0] += column[i] * (pool->residuals[i] - slope * column[i]);
        sum[1] += column[i] * column[i] * inverse;
        sum[2] += column[i] * (rows->roots ? rows->roots[i] : 1);
    }
    double parts = 0;
    for (int g = 0; g < rows->cluster_count; g++) {
        parts += square(sums[g][0] / (1 - clip(sums[g][1], 0, MAX_LEVERAGE)));
        *together += square(sums[g][2]) * inverse;
    }
    return parts;
}

// The jackknife misses a cluster that several terms fit between them, so Moulton's factor is a
// floor.
double pool_design_effect(const Pool *pool, int j, double correlation) {
    const FitRows *rows = pool->rows;
    const float *column = pool_column(pool, j);
    const int n = rows->rows.count;
    const float inverse = (float)(1 / pool->gram[(int64_t)j * pool->room + j]),
                slope = cblas_sdot(n, column, 1, pool->residuals, 1) * inverse;
    float sums[2];
    ISA_VARIANT(rows->rows.isa, sum_row_parts)(column, pool->residuals, n, slope, inverse, sums);
    double together = 0;
    const double parts = rows->clusters ? sum_cluster_parts(pool, column, slope, inverse, &together)
                         : rows->roots  ? sum_unit_parts(pool, column, slope, inverse)
                                        : sums[0];
    return fmax(parts * inverse * pool->units / sums[1], 1 + fmax(together - 1, 0) * correlation);
}

double pool_cluster_effect(const Pool *pool) {
    const FitRows *rows = pool->rows;
    const int n = rows->rows.count;
    if (!rows->clusters)
        return 1;
    float *sums = memset(pool->cluster_sums, 0, sizeof(float) * rows->cluster_count);
    for (int i = 0; i < n; i++)
        sums[rows->clusters[i]] += pool->residuals[i] * (rows->roots ? rows->roots[i] : 1);
    return fmax(cblas_dsdot(rows->cluster_count, sums, 1, sums, 1) /
                    cblas_dsdot(n, pool->residuals, 1, pool->residuals, 1),
                1);
}
