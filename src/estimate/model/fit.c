#include "estimate/model/fit.h"

#include "estimate/model/search.h"
#include "estimate/model/selection.h"
#include "solve/cholesky.h"

_Static_assert(MAX_PLAIN_TERMS + POOL_ROOM <= MAX_MODEL_TERMS, "a model can hold a whole pool");

// So few rows are given no terms beyond the ridge, since chance would choose them.
enum { FEWEST_SEARCHED = 50 };

enum { MAX_ROUNDS = 24, WIDE_EVERY = 4 };

// A round that gains less than this in the log posterior, and this for each unit, is idle.
static const double IDLE_GAIN = 2, IDLE_GAIN_OF_UNIT = 2e-4;

// The share of the response's variance below which there is nothing left to explain.
static const double EXPLAINED = 1.5e-4;

// A term may pass its range on the fitted rows by this share of it.
static const float REACH = 0.5F;

static Status find_terms(Selection *selection) {
    Pool *pool = selection->pool;
    SCOPED_ARENA(scratch);
    TermSearch *search = term_search_create(pool, &scratch);
    TRY(arena_status(&scratch));
    for (int round = 0, idle = 0; round < MAX_ROUNDS && selection->noise > EXPLAINED; round++) {
        const bool is_wide = idle > 0 || round % WIDE_EVERY == 1;
        const bool has_tried_all = search_terms(search, pool, selection->noise, is_wide);
        price_terms(search, pool);
        const double gain = selection_climb(selection);
        idle = gain < IDLE_GAIN + IDLE_GAIN_OF_UNIT * pool->units ? idle + 1 : 0;
        if (idle > 0 && is_wide && has_tried_all)
            break;
    }
    price_terms(search, pool);
    return STATUS_OK;
}

// A bend that a few rows show is not followed far beyond them. A plain term has no limits.
static void set_limits(const Pool *pool, int j, float limits[2]) {
    limits[0] = -INFINITY, limits[1] = INFINITY;
    if (term_is_plain(&pool->terms[j].term))
        return;
    float low = INFINITY, high = -INFINITY, *values = pool->residuals;
    term_evaluate(&pool->terms[j].term, pool->rows->rows, values);
    for (int i = 0; i < pool->rows->rows.count; i++)
        low = values[i] < low ? values[i] : low, high = values[i] > high ? values[i] : high;
    limits[0] = low - REACH * (high - low), limits[1] = high + REACH * (high - low);
}

ISA_BODY void hold(const float limits[2], int count, float *values) {
    const float low = limits[0], high = limits[1];
#pragma omp simd
    for (int i = 0; i < count; i++)
        values[i] = values[i] < low ? low : values[i] > high ? high : values[i];
}

ISA_VARIANTS(hold, (const float limits[2], int count, float *values), (limits, count, values))

void model_term_evaluate(const OutcomeModel *model, int term, PredictorRows rows, float *values) {
    term_evaluate(&model->terms[term], rows, values);
    if (isfinite(model->limits[term][1]))
        ISA_VARIANT(rows.isa, hold)(model->limits[term], rows.count, values);
}

static Status keep_terms(const Pool *pool, const double *ridges, Arena *arena, OutcomeModel *model,
                         ModelPrecision *precision) {
    int64_t kept[MAX_MODEL_TERMS], count = 0;
    for (int j = 0; j < pool->count; j++)
        if (isfinite(ridges[j]))
            kept[count++] = j;
    *precision = (ModelPrecision){ARENA_ARRAY(arena, double, count),
                                  ARENA_ARRAY(arena, double, (count * count))};
    TRY(arena_status(arena));
    model->count = (int32_t)count;
    for (int64_t j = 0; j < count; j++) {
        const PoolTerm *t = &pool->terms[kept[j]];
        model->terms[j] = t->term;
        model->coefficients[j] =
            (float)(t->coefficient * t->scale / pool->terms[pool->plain_count].scale);
        precision->scales[j] = t->scale;
        set_limits(pool, (int)kept[j], model->limits[j]);
    }
    // Rounding can leave the products of very many like terms indefinite.
    for (int attempt = 0; attempt < 4; attempt++) {
        for (int64_t j = 0; j < count; j++) {
            for (int64_t k = 0; k <= j; k++)
                precision->factor[j * count + k] = pool->gram[kept[j] * pool->room + kept[k]];
            precision->factor[j * count + j] += pow(30, attempt) * ridges[kept[j]];
        }
        if (count == 0 || cholesky_factor_locally(model->count, precision->factor))
            return STATUS_OK;
    }
    return FAIL("the outcome model's fit broke down");
}

Status outcome_model_fit(const FitRows *rows, bool is_linear, RandomKey key, Arena *arena,
                         OutcomeModel *model, ModelPrecision *precision, float *curves) {
    model->count = 0;
    is_linear |= !rows->roots && rows->rows.count < FEWEST_SEARCHED;
    SCOPED_ARENA(scratch);
    Pool pool;
    TRY(pool_create(rows, is_linear ? MAX_MARGIN_TERMS : MAX_PLAIN_TERMS, is_linear ? 0 : POOL_ROOM,
                    &scratch, &pool));
    if (pool.count == 0 || pool.units < rows->arm_count + 3)
        return STATUS_OK;
    Selection selection;
    TRY(selection_create(&pool, &scratch, &selection));
    if (!is_linear)
        TRY(find_terms(&selection));
    // The noise and the ridge depend on each other.
    for (int step = 0; step < (is_linear ? 4 : 1); step++)
        selection_climb(&selection);
    for (const PoolTerm *t = pool.terms; t < pool.terms + pool.count; t++)
        model->is_curved |= t->is_chosen && !term_is_plain(&t->term);
    double ridges[MAX_MODEL_TERMS + 1];
    Random random = random_stream(key, 0);
    selection_average(&selection, &random, ridges);
    selection_find_curves(&selection);
    for (int i = 0; i < rows->rows.count; i++)
        curves[i] = pool.residuals[i] / pool.terms[pool.plain_count].scale /
                    (rows->roots ? rows->roots[i] : 1);
    return keep_terms(&pool, ridges, arena, model, precision);
}

void model_pulls(const OutcomeModel *model, const ModelPrecision *precision, double *sums) {
    for (int j = 0; j < model->count; j++)
        sums[j] *= precision->scales[j];
    if (model->count > 0)
        cholesky_solve(model->count, precision->factor, sums);
    for (int j = 0; j < model->count; j++)
        sums[j] *= precision->scales[j];
}

// The pool's columns, and a few square matrices.
double outcome_model_bytes(double rows, double plain_terms) {
    const double size = fmin(plain_terms + POOL_ROOM, MAX_MODEL_TERMS);
    return 4 * rows * (size + 4) + 40 * square(size);
}
